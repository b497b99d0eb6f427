"""Edits an account's index during a scan, and says afterwards what changed for each delivery. No I/O."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamd.imap.folders import HAM_SIDE, Role
from spamd.imap.moves import Change, Presence
from spamd.imap.records import MOST_COPIES, Copy, MailboxIndex, Record
from spamd.imap.replies import FetchedHeader, Flag
from spamd.mail.headers import header, our_verdict
from spamd.mail.identity import delivery, digest

_CLOCK_SKEW = 3600


class Arrival(NamedTuple):
    record: Record
    role: Role
    header: bytes


class _Before(NamedTuple):
    #: The folders that held live copies.
    places: set[tuple[str, Role]]
    flags: int | None


class ChangeLog:
    def __init__(self, index: MailboxIndex, now: int) -> None:
        #: The deliveries that the index did not know.
        self.arrivals: dict[bytes, Arrival] = {}
        #: Deliveries that turned up for a reason other than a move.
        self.not_moved: set[bytes] = set()
        self.came_into_junk: set[bytes] = set()
        self._index, self._now = index, now
        self._folders, self._synced = index.summary.folders, index.summary.synced
        self._before: dict[bytes, _Before] = {}
        self._added: set[bytes] = set()
        self._retried: set[bytes] = set()

    def changes(self) -> Iterator[Change]:
        for key, (before, flags) in self._before.items():
            record, roles = self._index.records[key], self._index.roles
            fresh = [copy for copy in record.live if self._place(copy) not in before]
            deleted = [copy for copy in record.copies if copy.flags & Flag.DELETED]
            put_back = key in self.came_into_junk and not (before and fresh)
            recent = self.is_recent(record.received)
            presence = Presence(roles(record.live), roles(fresh), roles(deleted), recent, put_back)
            yield Change(key, record, presence, self._synced is not None and key not in self.not_moved, flags)

    def reappeared(self) -> int:
        """Count the known deliveries that got a copy, other than by a move or a copy to or from Junk."""
        count = 0
        for key in self._added - self.arrivals.keys() - self._retried:
            before, now = self._before[key].places, set(map(self._place, self._index.records[key].live))
            one_side = len({role in HAM_SIDE for _, role in now}) == 1
            count += before <= now and (one_side or not before)
        return count

    def mark_lost(self) -> None:
        for key, before in self._before.items():
            record = self._index.records[key]
            record.lost |= bool(before.places) and not record.live

    def key(self, start: bytes) -> bytes:
        """Cyrus gives two deliveries in one second the same Received lines. Our verdicts may still differ."""
        key, verdict = delivery(start), our_verdict(start)
        first = self._index.records.get(key)
        return key + str(verdict).encode() if first and first.verdict is not verdict else key

    def add(self, key: bytes, copy: Copy, fetched: FetchedHeader) -> None:
        read, start = min(fetched.received, self._now), fetched.start
        if key in self._index.records:
            read = self._now
        else:
            self._index.records[key] = record = Record(digest(start), our_verdict(start), read)
            self.arrivals[key] = Arrival(record, self._folders[copy.folder].role, header(start))
        record = self._touch(key)
        record.copies = [*record.copies[-(MOST_COPIES - 1) :], copy]
        record.moved = self._now
        self._added.add(key)
        if copy.flags & Flag.READ and record.read is None:
            record.read = read

    def set_flags(self, key: bytes, copy: Copy, flags: int) -> None:
        if copy.flags != flags:
            record = self._touch(key)
            copy.flags = flags
            if flags & Flag.READ and record.read is None:
                record.read = self._now

    def drop(self, copies: Iterable[tuple[bytes, Copy]]) -> None:
        for key, copy in copies:
            record = self._touch(key)
            record.copies.remove(copy)
            record.moved = self._now

    def drop_folder(self, name: str) -> bool:
        """Say whether it held anything."""
        self.drop((copies := self.copies(name)).values())
        return bool(copies)

    def forget_copy(self, name: str, fetched: FetchedHeader) -> None:
        """Have a copy count as new when it is added again, since the pass that found it could not act."""
        key, uid = self.key(fetched.start), fetched.uid
        if record := self._index.records.get(key):
            record.copies = [copy for copy in record.copies if (copy.folder, copy.uid) != (name, uid)]
            self._retried.add(key)

    def copies(self, name: str) -> dict[int, tuple[bytes, Copy]]:
        records = self._index.records.items()
        return {
            copy.uid: (key, copy) for key, record in records for copy in record.copies if copy.folder == name
        }

    def is_recent(self, received: int) -> bool:
        return received >= (self._synced or 0) - _CLOCK_SKEW

    def _place(self, copy: Copy) -> tuple[str, Role]:
        return copy.folder, self._folders[copy.folder].role

    def _touch(self, key: bytes) -> Record:
        record = self._index.records[key]
        if key not in self._before:
            places = set(map(self._place, record.live))
            self._before[key] = _Before(places, record.flags if places else None)
        return record
