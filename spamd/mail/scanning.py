# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False
"""The loops that look at every line or character of a message. Python's own take several times as long."""

import cython
from cython.cimports.libc.string import strcspn
from cython.cimports.native import Bytes, index, u32


def by_name(fields: list[tuple[bytes, bytes]]) -> dict[bytes, list[bytes]]:
    """The values of each field, under its name in lower case."""
    header: dict[bytes, list[bytes]] = {}
    for name, value in fields:
        header.setdefault(name.lower(), []).append(value)
    return header


def dashed_lines(raw: bytes) -> list[tuple[int, int]]:
    """The line feed before each line that begins with two dashes, and the end of that line."""
    found = []
    at: index = _line_end(raw, 0)
    while at < len(raw):
        end: index = _line_end(raw, at + 1)
        if end > at + 2 and raw[at + 1] == raw[at + 2] == ord("-"):
            found.append((at, end))
        at = end
    return found


def has_long_or_quoted_line(raw: bytes, long: index) -> bool:
    """Whether a line has `long` bytes or more, or begins as `>From` does."""
    start: index = 0
    while start < len(raw):
        end: index = _line_end(raw, start)
        at: index = start
        while at < end and raw[at] == ord(">"):
            at += 1
        if end - start >= long or (start < at < end and raw[at] == ord("F")):
            return True
        start = end + 1
    return False


def squeezed(text: str) -> str:
    """With one space for each run of white space, none at the ends, and no invisible character."""
    pieces: list[str] = []
    size: index = len(text)
    at: index = 0
    is_parted = False
    while at < size:
        start: index = at
        while at < size and (
            _is_ink(text[at]) or (text[at] == " " and start < at < size - 1 and _is_ink(text[at + 1]))
        ):
            at += 1
        if at == start:
            is_parted = is_parted or text[at].isspace()
            at += 1
            continue
        if is_parted and pieces:
            pieces.append(" ")
        pieces.append(text[start:at])
        is_parted = False
    return "".join(pieces)


@cython.cfunc
@cython.inline
def _line_end(raw: bytes, at: index) -> index:
    data: Bytes = raw
    while at < len(raw) and data[at] != ord("\n"):
        at += (
            strcspn(cython.cast(cython.p_char, cython.address(data[at])), b"\n") or 1
        )  # It stops at a NUL too.
    return at


@cython.cfunc
@cython.inline
def _is_ink(character: cython.Py_UCS4) -> cython.bint:
    code: u32 = ord(character)
    if 32 < code < 127:
        return True
    is_invisible = (
        code in (0, 0xAD, 0x34F, 0x2800, 0xFEFF) or 0x200B <= code <= 0x200F or 0x2060 <= code <= 0x2064
    )
    return not (is_invisible or character.isspace())
