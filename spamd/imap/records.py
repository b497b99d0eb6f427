"""What the watcher remembers of an account, and the bounds on it. No I/O.

It is hashes, UIDs, flags, times and the names of folders: no address, subject or text.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct, field

from spamd.imap.folders import Role
from spamd.imap.replies import Flag, FolderStatus
from spamd.labels import Label, Verdict

DAY = 24 * 3600
#: Records of each kind: mail that corrected our verdict, other mail in Junk, and other kept mail.
#: Those of samples come on top.
MOST_RECORDS = 2000
MOST_COPIES = 20
#: Mail that is in no watched folder is remembered this long, as it may come back from Trash.
GONE_DAYS = 30

SUMMARY = b"summary"
_QUICK_TRIES = 3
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


class Basis(IntEnum):
    """What the account's last opinion of a message rests on."""

    #: Nobody reported the mail, so its excerpt must go when it does.
    SAMPLE = 1
    KEYWORD = 2
    MOVE = 3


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
    basis: Basis | None = None
    #: The junk and not-junk keywords that have been acted on.
    keywords: int = 0
    #: The user moved it from one kept folder to another.
    filed: bool = False
    #: Its copies went while its folder was replaced or overrun, so the user may not have deleted it.
    lost: bool = False
    #: The digests of the mail that it wraps or forwards, if that was taught in its place.
    originals: list[bytes] = field(default_factory=list)

    @property
    def digests(self) -> list[bytes]:
        return self.originals or [self.digest]

    @property
    def flags(self) -> int:
        return reduce(or_, (copy.flags for copy in self.live), 0)

    @property
    def live(self) -> list[Copy]:
        return [copy for copy in self.copies if not copy.flags & _DELETED]


class FolderState(NamedTuple):
    """A folder as it was just before it was last read."""

    role: Role
    status: FolderStatus
    #: Its name as people read it.
    title: str = ""
    #: It is taken for a kept folder only because nothing says otherwise.
    is_guess: bool = False


class Rescue(NamedTuple):
    """Mail that left Junk for a folder whose role is a guess."""

    folder: str
    digest: bytes
    sender: int
    time: int


class Retry(Struct, array_like=True):
    """A message that could not be fetched or parsed."""

    folder: str
    validity: int
    uid: int
    cause: str
    failures: int
    due: int

    @property
    def is_skipped(self) -> bool:
        return self.failures >= _QUICK_TRIES


class Summary(Struct):
    folders: dict[str, FolderState] = field(default_factory=dict, name="marks")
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
    retries: list[Retry] = field(default_factory=list)
    #: Messages that came into Junk in such numbers that they were not even read, and when the last did.
    overflow: int = 0
    overflowed: int = 0
    #: Marked mail that has arrived outside Junk since any last arrived in it.
    unfiled: int = 0
    #: How much mail has arrived straight in Junk, by the hash of its list or sender. The newest are last.
    found_in_junk: dict[int, int] = field(default_factory=dict)
    #: The user has done something that POP3 cannot do.
    uses_imap: bool = False
    #: The account has not, and its whole Inbox is read.
    uses_pop3: bool = False
    #: The day on which the records were last compared with the ledger's samples.
    samples_checked: int = 0
    #: Samples of spam that were deleted, and are not replaced yet.
    spam_samples_owed: int = 0
    #: See `wastebaskets.py`.
    rescues: list[Rescue] = field(default_factory=list)
    wastebaskets: list[str] = field(default_factory=list)

    @classmethod
    def decode(cls, row: bytes | None) -> Self:
        return msgspec.msgpack.decode(row, type=cls) if row else cls()

    def retry_later(self, copy: Copy, cause: str, failures: int, now: int) -> Retry:
        """The first tries follow each other at once. Then the pause doubles from a minute to a day."""
        pause = min(60 * 2 ** min(failures - _QUICK_TRIES, 11), DAY) if failures >= _QUICK_TRIES else 0
        validity = self.folders[copy.folder].status.validity
        self.retries.append(retry := Retry(copy.folder, validity, copy.uid, cause, failures, now + pause))
        return retry

    def row(self) -> dict[bytes, bytes]:
        return {SUMMARY: msgspec.msgpack.encode(self)}


class MailboxIndex(NamedTuple):
    summary: Summary
    #: By delivery.
    records: dict[bytes, Record]

    @classmethod
    def decode(cls, rows: Mapping[bytes, bytes]) -> Self:
        summary = Summary.decode(rows.get(SUMMARY))
        decode = msgspec.msgpack.Decoder(Record).decode
        return cls(summary, {key: decode(row) for key, row in rows.items() if key != SUMMARY})

    def changes(self, rows: Mapping[bytes, bytes]) -> dict[bytes, bytes | None]:
        """Return what turns these rows into the present ones. None deletes a row."""
        encode = msgspec.msgpack.Encoder().encode
        now = {key: encode(record) for key, record in self.records.items()} | self.summary.row()
        gone = dict.fromkeys(rows.keys() - now.keys())
        return gone | {key: row for key, row in now.items() if rows.get(key) != row}

    def roles(self, copies: list[Copy]) -> set[Role]:
        return {self.summary.folders[copy.folder].role for copy in copies}

    def prune(self, now: int) -> None:
        for key in list(self._surplus(now)):
            del self.records[key]

    def _surplus(self, now: int) -> Iterator[bytes]:
        kinds: dict[tuple[bool, bool], list[tuple[bool, int, int, bytes]]] = defaultdict(list)
        for key, record in self.records.items():
            if not record.copies and record.moved < now - GONE_DAYS * DAY:
                yield key
                continue
            if record.basis is Basis.SAMPLE and record.copies:
                continue  # Its deletion must be seen. The ledger bounds how many there are.
            reported = record.vote is (Label.HAM if record.verdict is Verdict.SPAM else Label.SPAM)
            kind = kinds[reported, reported or record.placement is Placement.KEPT]
            kind.append((bool(record.copies), record.moved, record.received, key))
        for kind in kinds.values():
            if len(kind) > MOST_RECORDS:
                yield from (key for *_, key in sorted(kind)[:-MOST_RECORDS])
