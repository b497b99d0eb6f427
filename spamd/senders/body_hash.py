# cython: annotation_typing=True, infer_types=True
"""Hashes a body for DKIM (RFC 6376, 3.4.3 and 3.4.4) as it streams past, in bounded memory."""

import hashlib

import cython
from cython.cimports.native import Bytes, index, u32

_CRLF = b"\r\n"
_LINES_AT_ONCE = 32 * 1024


class BodyHash:
    """Lines end in CR LF. With a `limit`, only so many bytes of the canonical body are hashed."""

    def __init__(self, relaxed: bool, limit: int | None = None) -> None:
        self._relaxed, self._limit = relaxed, limit
        self._hash = hashlib.sha256()
        self._undecided = b""  # A space or a CR, which may turn out to end a line.
        self._line_ends = 0  # They count only if more text follows.
        #: Of the canonical body so far.
        self.size = 0

    def feed(self, chunk: bytes) -> None:
        text: bytes = self._undecided + chunk
        if self._relaxed and (b" " in text or b"\t" in text):  # Base64 has neither.
            text = _relaxed(text)
        decided = text.removesuffix(b"\r")
        if self._relaxed:
            decided = decided.removesuffix(b" ")
        self._undecided = text[len(decided) :]
        if size := _without_line_ends(decided):
            while self._line_ends:
                count = min(self._line_ends, _LINES_AT_ONCE)
                self._add(_CRLF * count)
                self._line_ends -= count
            self._add(memoryview(decided)[:size])
        self._line_ends += (len(decided) - size) // 2

    def end(self) -> None:
        self.feed(_CRLF)
        if self.size or not self._relaxed:
            self._add(_CRLF)

    def digest(self) -> bytes:
        return self._hash.digest()

    def _add(self, text: bytes | memoryview) -> None:
        self._hash.update(text if self._limit is None else text[: max(self._limit - self.size, 0)])
        self.size += len(text)


@cython.cfunc
def _relaxed(text: bytes) -> bytes:
    """With one space for each run of spaces and tabs, and none before a line end."""
    buffer = bytearray(len(text))
    data: Bytes = text
    out = cython.cast(cython.p_uchar, cython.cast(cython.p_char, buffer))
    size: index = 0
    after_space: u32 = 0
    for at in range(len(text)):
        byte: u32 = data[at]
        if byte == ord("\n") and size >= 2 and out[size - 1] == ord("\r") and out[size - 2] == ord(" "):
            size -= 1
            out[size - 1] = ord("\r")
        # No branch depends on where words end, since the processor cannot foresee that.
        byte += (byte == ord("\t")) * (ord(" ") - ord("\t"))
        is_space: u32 = byte == ord(" ")
        out[size] = byte
        size += 1 - (is_space & after_space)
        after_space = is_space
    return bytes(out[:size])


@cython.cfunc
def _without_line_ends(text: bytes) -> index:
    """The length that is left without those at its end."""
    data: Bytes = text
    size: index = len(text)
    while size >= 2 and data[size - 2] == ord("\r") and data[size - 1] == ord("\n"):
        size -= 2
    return size
