"""Holds a message of any size while it is scored, and gives it back with our headers.

A large message lies in a nameless temporary file, so memory holds only its header and its longest line.
"""

from collections.abc import Iterator
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Self

from spamd.errors import SpamdError
from spamd.filter.decision import Action, Decision
from spamd.mail.abridge import HEADER, Abridger, abridge_header
from spamd.mail.headers import split, stamp

MAX_SIZE = 1024**3
BLOCK = 256 * 1024
_IN_MEMORY = 1024 * 1024


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise SpamdError(f"the message is larger than {MAX_SIZE:,} bytes")


class Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115  # Closed by __exit__.
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        check_size(self.size)
        self._file.write(chunk)

    def abridged(self) -> bytes:
        """Return what there is to score, cut just as the milter cuts it."""
        if self.size <= HEADER:
            return next(self.blocks())
        blocks, body = self.blocks(), Abridger()
        head, start = split(next(blocks))
        for block in chain([start], blocks):
            body.feed(block)
        return abridge_header(head) + b"\n" + body.result()

    def blocks(self) -> Iterator[bytes]:
        """Yield the message in blocks of whole lines, of which the first holds all of the header."""
        self._file.seek(0)
        start = self._lines(BLOCK)
        while self._file.tell() < self.size and len(split(start)[0]) == len(start):
            start += self._lines(len(start))
        yield start
        while block := self._lines(BLOCK):
            yield block

    def stamped(self, decision: Decision) -> Iterator[bytes]:
        """Yield the same blocks, changed as the verdict asks."""
        blocks = self.blocks()
        if decision.action is not Action.PASS:
            yield stamp(next(blocks), decision.headers())
        yield from blocks

    def _lines(self, size: int) -> bytes:
        return self._file.read(size) + self._file.readline()
