"""A watched account with no IMAP server behind it. What its user does goes through the watcher's own code."""

from collections.abc import Iterable
from itertools import count

from spamd.imap import feedback, sampling
from spamd.imap.folders import Role
from spamd.imap.moves import Change, Presence
from spamd.imap.outcome import CurrentScore, Outcome, moment
from spamd.imap.parser import Parsed
from spamd.imap.records import DAY, Copy, FolderState, MailboxIndex, Placement, Record, Summary
from spamd.imap.replies import Flag, FolderStatus
from spamd.labels import Verdict
from spamd.learning import opinions, policy
from spamd.store import watching
from spamd.store.database import Database

_FOLDERS = {Role.KEPT: "INBOX", Role.JUNK: "Junk"}


class Account:
    """Times are in seconds. Each message is known by the key that `deliver` gives."""

    def __init__(self, database: Database, name: str, accounts: int, current_score: CurrentScore) -> None:
        self.name, self._database, self._accounts, self._current_score = (
            name,
            database,
            accounts,
            current_score,
        )
        folders = {folder: FolderState(role, FolderStatus()) for role, folder in _FOLDERS.items()}
        self._index = MailboxIndex(Summary(folders), {})
        self._messages: dict[int, Parsed] = {}
        self._uids = count(1)
        self._changes: list[Change] = []
        self._arrivals: dict[bytes, bytes] = {}

    def deliver(self, message: Parsed, verdict: Verdict, now: int) -> bytes:
        """Spam is filed in Junk, and the user reads the rest at once."""
        uid, junk = next(self._uids), verdict is Verdict.SPAM
        copy = Copy(_FOLDERS[Role.JUNK], uid, 0) if junk else Copy(_FOLDERS[Role.KEPT], uid, Flag.READ)
        placement, key = Placement.JUNKED if junk else Placement.KEPT, uid.to_bytes(8)
        self._index.records[key] = Record(
            message.digest, verdict, now, [copy], placement, now, now, None, junk
        )
        self._messages[uid] = message
        if message.header:
            self._arrivals[message.digest] = message.header
        return key

    def move(self, key: bytes, to: Role) -> None:
        record = self._index.records[key]
        self._changes.append(Change(key, record, Presence({to}, {to}), flags_before=record.flags))
        record.copies[0].folder = _FOLDERS[to]

    def kept(self) -> list[bytes]:
        return [key for key, record in self._index.records.items() if record.placement is Placement.KEPT]

    def sync(self, now: int) -> bool:
        """Make one pass of the watcher, and say whether it wrote anything."""
        database, settings = self._database, self._database.settings
        if self._index.summary.day != now // DAY:
            self._index.prune(now)
        outcome = Outcome(self._index, settings, self.name, now, self._fetch, self._current_score)
        feedback.follow(outcome, self._changes)
        if settings.feedback.samples:
            sampling.sample(outcome, policy.daily_samples(self._accounts), [])
        if has_news := bool(outcome.opinions or outcome.withdrawals or self._arrivals):
            with database.write():
                opinions.note_deliveries(database, self.name, self._arrivals, moment(now))
                for digest in outcome.withdrawals:
                    opinions.withdraw(database, self.name, digest)
                opinions.consider(database, self.name, outcome.opinions, moment(now))
        self._changes, self._arrivals = [], {}
        return has_news

    def _fetch(self, copy: Copy) -> list[Parsed]:
        return [self._messages[copy.uid]]


def watch(database: Database, names: Iterable[str], current_score: CurrentScore) -> list[Account]:
    keys = [watching.Key(name, "simulation") for name in names]
    watching.claim(database, "simulation", dict.fromkeys(keys, watching.Health()))
    return [Account(database, key.name, len(keys), current_score) for key in keys]
