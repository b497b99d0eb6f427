"""Removes everything from, to or about one person. It is safe to repeat, if it was cut short."""

from typing import NamedTuple

from msgspec.structs import replace

from spamd.admin.lessons import wipe_forgotten
from spamd.config.typed import unwrapped
from spamd.errors import SpamdError
from spamd.learning.trainer import Progress
from spamd.mail.addresses import canonical, mailbox, mention_of
from spamd.store import erased, erasure, lists, outgoing, sightings, watching
from spamd.store.database import Database
from spamd.store.history.database import History
from spamd.store.history.erasure import Erasure
from spamd.store.ledger import Ledger
from spamd.store.lists import Entry


class Person(NamedTuple):
    address: str
    #: The names of their IMAP accounts and logins, in lower case.
    accounts: frozenset[str]


class Erased(NamedTuple):
    records: int
    lessons: int
    votes: int
    preferences: int
    entries: list[Entry]


def person(database: Database, typed: str, accounts: tuple[str, ...] = ()) -> Person:
    """`accounts` adds to those that are known to be theirs."""
    address = canonical(unwrapped(typed))
    user, domain = mailbox(address)
    if not (user and domain and address.isprintable()) or {" ", ",", "*"} & set(address):
        raise SpamdError(f"{typed!r} is not an address: write it whole, such as alice@example.org")
    own = domain in database.settings.site.domains
    # With several domains, the same name in another is somebody else.
    named = [user] if own and len(database.settings.site.domains) == 1 else []
    found = erasure.accounts_of(database, address)
    return Person(address, frozenset(name.strip().lower() for name in (*found, *named, *accounts)))


def still_watched(database: Database, whom: Person) -> list[str]:
    """The accounts from which the watcher would learn again."""
    return [one.name for one in watching.account_states(database) if one.name.lower() in whom.accounts]


def erase(database: Database, history: History, whom: Person, progress: Progress) -> Erased:
    traces = Erasure(history, *whom)
    traces.carry_out()
    erased.note(database, {whom.address, *whom.accounts})
    gone = erase_from_database(database, whom)
    wipe_forgotten(Ledger(database), progress)
    return gone._replace(records=len(traces.record_ids))


def erase_from_database(database: Database, whom: Person) -> Erased:
    """Leaves the history, and the saved model."""
    entries = _erase_entries(database, whom)
    watching.erase(database, [name for name in watching.names(database) if name.lower() in whom.accounts])
    sightings.erase(database, whom.address)
    for account in whom.accounts:
        outgoing.erase(database, account)
    # Last, since it forgets which accounts are theirs.
    gone = erasure.erase(database, *whom)
    return Erased(0, gone.lessons, gone.votes, gone.preferences, entries)


def _erase_entries(database: Database, whom: Person) -> list[Entry]:
    """Return those that were removed. Any other loses its note, if that names the person."""
    with database.write():
        theirs = [entry for entry in lists.load(database) if _names(entry, whom)]
        lists.remove(database, theirs)
        mention = mention_of(whom.address)
        lists.add(
            database, [replace(one, note="") for one in lists.load(database) if mention.search(one.note)]
        )
    return theirs


def _names(entry: Entry, whom: Person) -> bool:
    for_account = entry.scope.endswith("@") and entry.scope[:-1] in whom.accounts
    named = whom.address in (canonical(entry.sender), canonical(entry.scope))
    return for_account or named
