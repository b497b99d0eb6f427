"""Finds the copies of known messages in users' mailboxes, many accounts at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from spamd.config.imap import Imap
from spamd.errors import SpamdError
from spamd.imap.accounts import Account
from spamd.imap.folders import Role, roles_of
from spamd.imap.outcome import moment
from spamd.imap.replies import Flag
from spamd.imap.session import ImapSession, connect
from spamd.mail.identity import delivery, digest
from spamd.store.watching import Key

T = TypeVar("T")

#: The server's days are not those of UTC, and its clock is not ours.
_MARGIN = timedelta(days=2)
_ID_START = 100


class Wanted(NamedTuple):
    digests: Collection[bytes]
    #: These two only spare work. An empty Message-ID stands for mail that has none.
    message_ids: Collection[str] = ()
    since: datetime | None = None


class FoundCopy(NamedTuple):
    account: Key
    #: As the server spells it.
    folder: str
    title: str
    role: Role
    validity: int
    uid: int
    key: bytes
    digest: bytes
    flags: int
    received: datetime

    @property
    def read(self) -> bool:
        return bool(self.flags & Flag.READ)


def find_copies(
    session: ImapSession, account: Account, wanted: Wanted, roles: Collection[Role]
) -> Iterator[FoundCopy]:
    """The digest decides. Copies that are flagged \\Deleted are left out."""
    folders = session.list_folders()[0]
    role_of = roles_of(folders, account)
    for folder in folders:
        role = role_of.get(folder.name)
        if role and role in roles and (status := session.examine(folder.name)) and status.messages:
            place = (account.key, folder.name, folder.title, role, status.validity)
            for uid, flags, received, start in list(session.headers(_candidates(session, wanted))):
                if digest(start) in wanted.digests:
                    yield FoundCopy(*place, uid, delivery(start), digest(start), flags, moment(received))


def in_each(
    imap: Imap, accounts: Iterable[Account], work: Callable[[ImapSession, Account], T]
) -> Iterator[tuple[Account, T | SpamdError]]:
    """Yield what `work` gives in each account, or why it failed there."""

    def run(account: Account) -> tuple[Account, T | SpamdError]:
        try:
            with connect(account, imap.timeout) as session:
                return account, work(session, account)
        except SpamdError as error:
            return account, error

    with ThreadPoolExecutor(imap.connections) as pool:
        yield from pool.map(run, accounts)


def _candidates(session: ImapSession, wanted: Wanted) -> Sequence[int]:
    criteria: list[object] = ["UNDELETED"]
    if wanted.since:
        criteria += ["SINCE", (wanted.since - _MARGIN).date()]
    ids = set(map(_comparable, wanted.message_ids))
    # A search that is not plain ASCII needs a charset, and one field can be folded in many ways.
    if not ids or not all(one.isascii() and one.isprintable() and " " not in one for one in ids):
        return session.search(*criteria)
    if len(ids) == 1 and "" not in ids:
        return session.search(*criteria, "HEADER", "Message-ID", *ids)
    uids = session.search(*criteria)
    found = session.message_ids(uids)
    return [uid for uid in uids if uid not in found or _comparable(found[uid]) in ids]


def _comparable(message_id: str) -> str:
    return message_id.strip("<> ")[:_ID_START].lower()
