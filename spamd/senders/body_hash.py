"""Hashes a body for DKIM (RFC 6376, 3.4.3 and 3.4.4) as it streams past, in bounded memory."""

import hashlib
import re

_CRLF = b"\r\n"
_SPACES = re.compile(rb"  +")
_LINE_ENDS_BACKWARDS = re.compile(rb"(?:\n\r)*+")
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
        text = self._undecided + chunk
        if self._relaxed:
            text = text.replace(b"\t", b" ")
            if b" " in text:  # Base64 has none, and one byte is much quicker to look for than two.
                text = _SPACES.sub(b" ", text).replace(b" \r\n", _CRLF)
        decided = text.removesuffix(b"\r")
        if self._relaxed:
            decided = decided.removesuffix(b" ")
        self._undecided = text[len(decided) :]
        ends = _LINE_ENDS_BACKWARDS.match(decided[len(decided.rstrip(_CRLF)) :][::-1])
        assert ends
        if size := len(decided) - ends.end():
            while self._line_ends:
                count = min(self._line_ends, _LINES_AT_ONCE)
                self._add(_CRLF * count)
                self._line_ends -= count
            self._add(memoryview(decided)[:size])
        self._line_ends += ends.end() // 2

    def end(self) -> None:
        self.feed(_CRLF)
        if self.size or not self._relaxed:
            self._add(_CRLF)

    def digest(self) -> bytes:
        return self._hash.digest()

    def _add(self, text: bytes | memoryview) -> None:
        self._hash.update(text if self._limit is None else text[: max(self._limit - self.size, 0)])
        self.size += len(text)
