"""What the watcher remembers of an account, and the bounds on it. No I/O.

It is hashes, UIDs, flags, times and the names of folders: no address, subject or text.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct, field

from spamd.imap.folders import Role
from spamd.imap.replies import Flag, FolderStatus
from spamd.labels import Label, Verdict

DAY = 24 * 3600
#: Records of each kind: mail that corrected our verdict, other mail in Junk, and other kept mail.
MOST_RECORDS = 2000
MOST_COPIES = 20
#: Mail that is in no watched folder is remembered this long, as it may come back from Trash.
GONE_DAYS = 30

_SUMMARY = b"summary"
_DELETED = int(Flag.DELETED)


class Placement(IntEnum):
    """Where a delivery last came to rest."""

    UNSEEN = 0
    KEPT = 1
    JUNKED = 2
    #: It is on both sides, and was kept first.
    COPIED_IN = 3
    #: It is on both sides, and was in Junk first.
    COPIED_OUT = 4
    #: It is on both sides, and we cannot tell which came first.
    TWICE = 5
    #: It came into a report folder from some other mailbox.
    SUBMITTED = 6


class Copy(Struct, array_like=True, gc=False):
    folder: str
    uid: int
    flags: int


class Record(Struct, array_like=True):
    """One delivery of a message, and its copies in the watched folders."""

    digest: bytes
    verdict: Verdict | None
    received: int
    copies: list[Copy] = field(default_factory=list)
    placement: Placement = Placement.UNSEEN
    #: When a copy last came or went.
    moved: int = 0
    #: When it was first seen to be read.
    read: int | None = None
    #: What this account last taught with it.
    vote: Label | None = None
    #: It is not to be sampled as ham: it has been already, was passed over, or has been in Junk.
    no_sample: bool = False

    @property
    def live(self) -> list[Copy]:
        return [copy for copy in self.copies if not copy.flags & _DELETED]


class FolderState(NamedTuple):
    """A folder as it was just before it was last read."""

    role: Role
    status: FolderStatus


class Summary(Struct):
    marks: dict[str, FolderState] = field(default_factory=dict)
    #: Folders to be read in every pass, because their status would not show the flag that ends a move.
    unsettled: list[str] = field(default_factory=list)
    #: When a pass last found a change. None before the first.
    synced: int | None = field(default=None, name="looked")
    first_sample_taken: bool = False
    #: Hashes of the addresses that the user writes from.
    own_addresses: list[int] = field(default_factory=list)
    day: int = 0
    #: Lessons on that day, by allowance.
    taught: dict[str, int] = field(default_factory=dict)

    def row(self) -> dict[bytes, bytes]:
        return {_SUMMARY: msgspec.msgpack.encode(self)}


class MailboxIndex(NamedTuple):
    summary: Summary
    #: By delivery.
    records: dict[bytes, Record]

    @classmethod
    def decode(cls, rows: Mapping[bytes, bytes]) -> Self:
        summary = msgspec.msgpack.decode(rows[_SUMMARY], type=Summary) if rows else Summary()
        decode = msgspec.msgpack.Decoder(Record).decode
        return cls(summary, {key: decode(row) for key, row in rows.items() if key != _SUMMARY})

    def changes(self, rows: Mapping[bytes, bytes]) -> dict[bytes, bytes | None]:
        """Return what turns these rows into the present index. None deletes a row."""
        encode = msgspec.msgpack.Encoder().encode
        now = {key: encode(record) for key, record in self.records.items()} | self.summary.row()
        gone = dict.fromkeys(rows.keys() - now.keys())
        return gone | {key: row for key, row in now.items() if rows.get(key) != row}

    def roles(self, copies: list[Copy]) -> set[Role]:
        return {self.summary.marks[copy.folder].role for copy in copies}

    def prune(self, now: int) -> None:
        for key in list(self._surplus(now)):
            del self.records[key]

    def _surplus(self, now: int) -> Iterator[bytes]:
        kinds: dict[tuple[bool, bool], list[tuple[bool, int, int, bytes]]] = defaultdict(list)
        for key, record in self.records.items():
            if not record.copies and record.moved < now - GONE_DAYS * DAY:
                yield key
                continue
            reported = record.vote is (Label.HAM if record.verdict is Verdict.SPAM else Label.SPAM)
            kind = kinds[reported, reported or record.placement is Placement.KEPT]
            kind.append((bool(record.copies), record.moved, record.received, key))
        for kind in kinds.values():
            if len(kind) > MOST_RECORDS:
                yield from (key for *_, key in sorted(kind)[:-MOST_RECORDS])
