"""Changes the allow and block entries, and says when one will not do what the postmaster expects."""

import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from spamd.admin.history import client_of
from spamd.admin.list_entries import is_domain, scope_of, sender_of
from spamd.command import COMMAND
from spamd.errors import SpamdError
from spamd.filter.lists import exempt_entries, is_from, names_of, scopes_of
from spamd.labels import Label
from spamd.mail.addresses import bare
from spamd.mail.webmail import is_webmail
from spamd.model.sender_checks import has_good_standing
from spamd.store import lists, preferences
from spamd.store.database import Database
from spamd.store.errors import StoreError
from spamd.store.history import search
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.lists import Entry, Kind

_RECENT = 100
_NETWORKS_OFFERED = 3


class ListedPreference(msgspec.Struct):
    """What one user's moves say of a sender, or of a mailing list."""

    user: str
    sender: str
    kind: Kind
    made: datetime


class Listing(msgspec.Struct):
    entries: list[Entry]
    exempt: list[Entry]
    preferences: list[ListedPreference]


def listing(database: Database, whom: str | None = None) -> Listing:
    """Everything, or what applies to one user or domain."""
    scope = scope_of(whom)

    def applying(entries: list[Entry]) -> list[Entry]:
        return [one for one in entries if not scope or one.scope in _with_wider(scope)]

    exempt = exempt_entries(database.settings.exempt)
    return Listing(applying(lists.load(database)), applying(exempt), _preferred(database, scope))


def add_all(database: Database, entries: list[Entry]) -> int:
    """Return how many were added: those that have expired are not."""
    current = [entry for entry in entries if not entry.expires or entry.expires > datetime.now(UTC)]
    lists.add(database, current)
    return len(current)


def add(database: Database, entry: Entry) -> list[str]:
    """Return what the postmaster should know about the new entry."""
    if entry.expires and entry.expires <= datetime.now(UTC):
        raise SpamdError("that expiry is in the past: give a later date, or a length such as 30d")
    others = lists.load(database)
    lists.add(database, [entry])
    notes = [*_conflicts(entry, others), *_doubts(entry, database.settings.site.domains)]
    if entry.kind is Kind.ALLOW and "/" not in entry.sender:
        try:
            with History.open(database.settings, create=False) as history:
                notes += _unproven(entry, history)
        except StoreError as error:
            notes.append(f"Its recent mail could not be checked: {error}")
    return notes


def remove(database: Database, sender: str, whom: str | None = None) -> Entry:
    """Remove an entry, or else a user's preference, which is returned in the form of an entry."""
    scope, sender = scope_of(whom), sender_of(sender)
    named = [entry for entry in lists.load(database) if entry.sender == sender]
    for entry in named:
        if entry.scope == scope:
            lists.remove(database, [entry])
            return entry
    for one in _preferred(database, scope) if "@" in scope else ():
        if bare(one.sender) == sender:
            preferences.remove(database, one.user, one.sender)
            return Entry(one.kind, one.sender, scope)
    there = (
        f"There is one for {', '.join(map(whose, named))}"
        if named
        else f"`{COMMAND} lists` shows all entries"
    )
    raise SpamdError(f"there is no entry of {sender} for {scope or 'everyone'}. {there}.")


def whose(entry: Entry) -> str:
    return f"{entry.scope[:-1]} in every domain" if entry.scope.endswith("@") else entry.scope or "everyone"


def _preferred(database: Database, scope: str) -> list[ListedPreference]:
    owned = preferences.owners(database).items()
    users = {user for address, user in owned if scope in scopes_of(address)}
    return [
        ListedPreference(
            one.user, one.sender, Kind.BLOCK if one.label is Label.SPAM else Kind.ALLOW, one.made
        )
        for one in preferences.listed(database)
        if one.user in users or scope in scopes_of(one.user)
    ]


def _conflicts(entry: Entry, others: list[Entry]) -> Iterator[str]:
    for other in others:
        if (other.sender, other.scope) == (entry.sender, entry.scope):
            yield f"It replaces the earlier {other.kind} entry."
        elif other.kind is not entry.kind and _outranks(other, entry):
            yield f"The {other.kind} entry of {other.sender} for {whose(other)} is narrower, and still wins."


def _outranks(other: Entry, entry: Entry) -> bool:
    if other.scope == entry.scope:
        return _covers(entry.sender, other.sender)
    overlap = _covers(entry.sender, other.sender) or _covers(other.sender, entry.sender)
    return overlap and entry.scope in _with_wider(other.scope)


def _with_wider(scope: str) -> list[str]:
    return scopes_of(scope if "@" in scope else f"@{scope}")


def _covers(wide: str, narrow: str) -> bool:
    return wide == narrow or wide in names_of(narrow if "@" in narrow else f"@{narrow}")


def _doubts(entry: Entry, own: tuple[str, ...]) -> Iterator[str]:
    if is_domain(entry.sender) and is_webmail(entry.sender):
        yield f"Anyone can get an address at {entry.sender}. Did you mean one address there?"
    if entry.kind is Kind.BLOCK and any(_covers(entry.sender, domain) for domain in own):
        yield "This blocks your own domain too, and so your users' own posts to mailing lists."
    domain = entry.scope.rpartition("@")[2]
    if own and domain and domain not in own:
        hint = "" if "@" in entry.scope else " For a user, give the whole address."
        yield f"{domain} is not in `site.domains`, so the entry may never apply.{hint}"


def _unproven(entry: Entry, history: History) -> Iterator[str]:
    wanted = search.Search(sender=entry.sender if "@" in entry.sender else f"@{entry.sender}")
    recent = [
        record
        for record in search.search(history, wanted, _RECENT)
        if not record.outgoing and entry.sender in names_of(record.sender)
    ]
    failing = [record for record in recent if not _qualifies(record, entry)]
    if not (recent or entry.networks):
        yield (
            "The history has no mail from this sender. The entry holds only for mail that is authenticated "
            "by SPF or DKIM. For a sender that uses neither, add --network with the address of its server."
        )
    if failing:
        some = (
            f"{len(failing)} of this sender's last {len(recent)} messages {'were' if failing[1:] else 'was'}"
        )
        if len(recent) == 1:
            some = "This sender's last message was"
        yield (
            f"{some} not authenticated by SPF or DKIM. This entry will not let such mail in, "
            "because anyone can forge a From address."
        )
        yield from _offer(entry, Counter(filter(None, map(client_of, failing))))


def _qualifies(record: Record, entry: Entry) -> bool:
    delivery = record.delivery
    believed = delivery and (delivery.authenticated or has_good_standing(delivery))
    return bool(believed) or is_from(entry.networks, [client_of(record), record.client])


def _offer(entry: Entry, clients: Counter[str]) -> Iterator[str]:
    if not clients:
        yield "The mail server did not say where it came from. Ask the sender to sign its mail with DKIM."
        return
    usual = clients.most_common(_NETWORKS_OFFERED)
    command = [COMMAND, "allow", entry.sender, *["--for", entry.scope] * bool(entry.scope)]
    for network in (*entry.networks, *(client for client, _ in usual)):
        command += ["--network", network]
    command += ["--note", entry.note] if entry.note else []
    command += ["--expires", entry.expires.isoformat(timespec="seconds")] if entry.expires else []
    sources = ", ".join(f"{client} ({count})" for client, count in usual)
    yield f"It came from {sources}. If that is the sender's own server, run: {shlex.join(command)}"
