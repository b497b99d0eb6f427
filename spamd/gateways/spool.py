"""Holds a message of any size while it is scored, and gives it back with our headers.

A large message lies in a nameless temporary file, and is read a block at a time, header and all. What that
file cannot take, as on a full disk, stays in memory.
"""

from collections.abc import Iterator
from io import FileIO
from os import pread
from tempfile import TemporaryFile
from typing import ClassVar, Self

from spamd import metrics
from spamd.errors import SpamdError
from spamd.filter.decision import Action, Decision
from spamd.mail.abridge import HEADER, Abridger, abridge_header
from spamd.mail.headers import FLAG, STATUS, blank_line, field_spans, stamp, without_fields

MAX_SIZE = 1024**3
BLOCK = 256 * 1024
#: What all messages together may keep in memory for want of a temporary file.
MAX_OVERFLOW = 256 * 1024**2
_IN_MEMORY = 1024 * 1024


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise SpamdError(f"the message is larger than {MAX_SIZE:,} bytes")


class Spool:
    _overflowing: ClassVar[set["Spool"]] = set()

    def __init__(self) -> None:
        self._file: FileIO | None = None
        self._rest = bytearray()  # What follows the part in the file.
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._overflowing.discard(self)
        if self._file:
            self._file.close()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        check_size(self.size)
        self._rest += chunk
        if len(self._rest) > _IN_MEMORY and self not in self._overflowing:
            self._move_to_file()
        if self in self._overflowing and sum(len(one._rest) for one in self._overflowing) > MAX_OVERFLOW:
            raise SpamdError("there is no room for this message: free some space in TMPDIR")

    def abridged(self) -> bytes:
        """Return what there is to score, cut just as the milter cuts it."""
        if self.size <= HEADER:
            return bytes(self._rest)
        blank, head, body = self._blank_line(), b"", Abridger()
        for block in self._blocks(0, blank.start):
            head = abridge_header(head + block)
        for block in self._blocks(blank.stop, self.size):
            body.feed(block)
        return head + b"\n" + body.result()

    def blocks(self) -> Iterator[bytes]:
        """Yield the message in blocks of whole lines, but for a line that is longer than a block."""
        return self._blocks(0, self.size) if self.size > BLOCK else iter([bytes(self._rest)])

    def stamped(self, decision: Decision) -> Iterator[bytes]:
        """Yield such blocks, changed as the verdict asks."""
        if decision.action is Action.PASS:
            yield from self.blocks()
        elif self.size <= BLOCK:
            yield stamp(bytes(self._rest), decision.headers())
        else:
            end = self._blank_line().stop
            later = _without_verdicts(self._blocks(0, end))
            next(later, None)
            yield stamp(next(self._blocks(0, end)), decision.headers())
            yield from filter(None, later)
            yield from self._blocks(end, self.size)

    def _move_to_file(self) -> None:
        try:
            self._file = self._file or TemporaryFile(buffering=0)  # noqa: SIM115  # Closed by __exit__.
            while self._rest:
                del self._rest[: self._file.write(self._rest)]
        except OSError as error:
            self._overflowing.add(self)
            metrics.failed("spool", f"a large message is kept in memory, as TMPDIR fails: {error.strerror}")

    def _read(self, start: int, stop: int) -> bytes:
        in_file = self.size - len(self._rest)
        first = pread(self._file.fileno(), stop - start, start) if self._file else b""
        return first + self._rest[max(start - in_file, 0) : max(stop - in_file, 0)]

    def _blocks(self, start: int, stop: int) -> Iterator[bytes]:
        while start < stop:
            block = self._read(start, min(start + BLOCK, stop))
            if start + len(block) < stop:
                block = block[: block.rfind(b"\n") + 1] or block[:-2]  # So that no CR LF is parted.
            yield block
            start += len(block)

    def _blank_line(self) -> slice:
        at, lead = 0, b""
        for block in self._blocks(0, self.size):
            blank = blank_line(lead + block)
            if blank.stop > blank.start:
                return slice(at + blank.start - len(lead), at + blank.stop - len(lead))
            at, lead = at + len(block), b"" if block.endswith(b"\n") else b"-"
        return slice(at, at)


def _without_verdicts(header: Iterator[bytes]) -> Iterator[bytes]:
    """A field may go on in the next block, so that one is read behind a stand-in for how this one ended."""
    lead = b""
    for block in header:
        text = lead + block
        yield without_fields(text, FLAG, STATUS)[lead == b"-" :]
        line_end = b"\n" if block.endswith(b"\n") else b""
        if any(span.stop == len(text) for span in field_spans(text, FLAG, STATUS)):
            lead = FLAG.encode() + b":" + line_end
        else:
            lead = b"" if line_end else b"-"
