# cython: annotation_typing=True, infer_types=True
"""Reads the header fields of a raw message, and replaces our own without changing any other byte."""

import re
from collections.abc import Iterable, Iterator

import cython
from cython.cimports.scalars import Bytes, find_byte, index

from spamd.labels import Verdict

FLAG = "X-Spam-Flag"
STATUS = "X-Spam-Status"
VERDICT_HEADERS = {FLAG.lower(), STATUS.lower()}

_OUR_STATUS = re.compile(
    rb"(?i)\s*(?:yes|no),\s+score=\S+\s+required=\S+\s+verdict=(%b)\b" % "|".join(Verdict).encode()
)
_MESSAGE_ID = re.compile(r"<([^<>]{1,250})>")
# After an mbox separator, and after a stray continuation line, which would run on from our last header.
_FIRST_FIELD = re.compile(rb"(?m)^(?![ \t].*\n|\AFrom (?![ \t]*:).*\n)")


def blank_line(raw: bytes, start: index = 0, end: index = -1) -> slice:
    """Return where the line between header and body stands, or else the end. A part may lie within `raw`."""
    data: Bytes = raw
    end = len(raw) if end < 0 else min(end, len(raw))
    while start < end:
        line_end: index = find_byte(data, ord("\n"), start, end)
        if line_end < end and line_end == start + (data[start] == ord("\r")):
            return slice(start, line_end + 1)
        start = line_end + 1
    return slice(end, end)


def header(raw: bytes) -> bytes:
    """Return the header, with its last line end."""
    return raw[: blank_line(raw).start]


def split(raw: bytes) -> tuple[bytes, bytes]:
    """Return the header and the body. The blank line is in neither."""
    blank = blank_line(raw)
    return raw[: blank.start], raw[blank.stop :]


def field_spans(head: bytes, *names: str) -> Iterator[slice]:
    """Yield where each whole field of these names stands, or each field, with its last line end."""
    field = _Fields(head, names)
    while field.advance():
        yield slice(field.start, min(field.end + 1, len(head)))


def without_fields(head: bytes, *names: str) -> bytes:
    kept, taken = bytearray(), 0
    for span in field_spans(head, *names):
        kept += head[taken : span.start]
        taken = span.stop
    return bytes(kept) + head[taken:]


def fields(head: bytes, *names: str) -> list[tuple[bytes, bytes]]:
    """Return the name and value of each field of these names, or of all fields, in order and as written."""
    found = []
    field = _Fields(head, names)
    while field.advance():
        found.append((field.data[field.start : field.name_end], field.data[field.colon + 1 : field.end]))
    return found


def by_name(head: bytes) -> dict[bytes, list[bytes]]:
    """Return each whole field, without its last line feed, under its name in lower case."""
    found: dict[bytes, list[bytes]] = {}
    field = _Fields(head, ())
    while field.advance():
        name: bytes = field.data[field.start : field.name_end]
        found.setdefault(name.lower(), []).append(field.data[field.start : field.end])
    return found


def values(head: bytes, *names: str) -> list[str]:
    """Return the value of each field of these names, unfolded. Encoded words are left as they are."""
    return [b" ".join(value.split()).decode(errors="replace") for _, value in fields(head, *names)]


def value(head: bytes, name: str) -> str:
    """Return the first of `values`, or nothing."""
    return next(iter(values(head, name)), "")


def message_ids(text: str) -> list[str]:
    """Return the Message-IDs in a field's value, without their angle brackets."""
    return ["".join(one.split()) for one in _MESSAGE_ID.findall(text)]


def stamp(raw: bytes, headers: Iterable[tuple[str, str]]) -> bytes:
    """Return the message with these headers on top, in place of any verdict headers that it came with."""
    head = header(raw)
    kept = without_fields(head, FLAG, STATUS)
    line_end = "\r\n" if raw[: raw.find(b"\n") + 1].endswith(b"\r\n") else "\n"
    ours = "".join(f"{name}: {value}{line_end}" for name, value in headers).encode()
    top = first.start() if (first := _FIRST_FIELD.search(kept)) else 0
    return b"".join((kept[:top], ours, kept[top:], memoryview(raw)[len(head) :]))


def our_verdict(raw: bytes) -> Verdict | None:
    """Return the verdict that we stamped on a stored message. Other filters' headers have another form."""
    for _, status in fields(header(raw), STATUS):
        if ours := _OUR_STATUS.match(status):
            return Verdict(ours[1].decode().lower())
    return None


@cython.final
@cython.cclass
class _Fields:
    """Steps through the fields of a header. It counts on the NUL that ends every `bytes`."""

    head: bytes
    data: Bytes
    names: tuple[str, ...]
    start: index
    name_end: index
    colon: index
    #: Of its last line, before the line feed.
    end: index

    def __init__(self, head: bytes, names: tuple[str, ...]) -> None:
        self.head, self.data, self.names, self.end = head, head, names, -1

    @cython.cfunc
    def advance(self) -> cython.bint:
        data: Bytes = self.data
        size: index = len(self.head)
        while self.end + 1 < size:
            at: index = self.end + 1
            self.start = at
            while ord("!") <= data[at] <= ord("~") and data[at] != ord(":"):
                at += 1
            self.name_end = at
            while data[at] in b" \t":
                at += 1
            self.colon = at
            self.end = find_byte(data, ord("\n"), at, size)
            while self.end < size and data[self.end + 1] in b" \t":
                self.end = find_byte(data, ord("\n"), self.end + 1, size)
            if data[at] == ord(":") and self.start < self.name_end and self._is_wanted():
                return True
        return False

    @cython.cfunc
    def _is_wanted(self) -> cython.bint:
        name: str
        for name in self.names:
            at: index = self.start
            if len(name) == self.name_end - at:
                for character in name:
                    if _lower(ord(character)) != _lower(self.data[at]):
                        break
                    at += 1
                else:
                    return True
        return not self.names


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _lower(code: index) -> index:
    return code | 32 if ord("A") <= code <= ord("Z") else code
