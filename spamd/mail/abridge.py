"""Bounds a message of any size, in one pass and in bounded memory.

Cutting at a fixed size would let a large attachment hide the text behind it. So the first WHOLE bytes
are kept, and beyond them the start of each MIME part, up to LIMIT bytes in all. Abridging twice changes
nothing more, and the result does not depend on how the message was cut into chunks.
"""

WHOLE = 512 * 1024
PART_START = 32 * 1024
LIMIT = 1024 * 1024

_BOUNDARY = b"\n--"


class Abridger:
    """Takes a message chunk by chunk."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._room = WHOLE
        self._tail = b""

    def feed(self, chunk: bytes) -> None:
        while chunk and len(self._kept) < LIMIT:
            if self._room:
                taken = chunk[: self._room]
                self._kept += taken
                self._room -= len(taken)
                chunk = chunk[len(taken) :]
                continue
            chunk = self._tail + chunk
            start = chunk.find(_BOUNDARY)
            if start < 0:
                self._tail = chunk[1 - len(_BOUNDARY) :]
                return
            chunk, self._tail, self._room = chunk[start:], b"", PART_START

    def result(self) -> bytes:
        return bytes(self._kept)


def abridge(raw: bytes) -> bytes:
    if len(raw) <= WHOLE:
        return raw
    abridger = Abridger()
    for at in range(0, len(raw), LIMIT):
        abridger.feed(raw[at : at + LIMIT])
    return abridger.result()
