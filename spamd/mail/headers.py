"""Reads the header fields of a raw message, and replaces our own without changing any other byte."""

import re
from collections.abc import Iterable
from functools import cache

from spamd.labels import Verdict

FLAG = "X-Spam-Flag"
STATUS = "X-Spam-Status"
VERDICT_HEADERS = {FLAG.lower(), STATUS.lower()}

_BLANK_LINE = re.compile(rb"\n\r?\n")
_OUR_STATUS = re.compile(
    rb"(?i)\s*(?:yes|no),\s+score=\S+\s+required=\S+\s+verdict=(%b)\b" % "|".join(Verdict).encode()
)
_MESSAGE_ID = re.compile(r"<([^<>]{1,250})>")
# After an mbox separator, and after a stray continuation line, which would run on from our last header.
_FIRST_FIELD = re.compile(rb"(?m)^(?![ \t].*\n|\AFrom (?![ \t]*:).*\n)")


def blank_line(raw: bytes) -> slice:
    """Return where the line between header and body stands, or else the end of the message."""
    if raw.startswith((b"\n", b"\r\n")):
        return slice(0, raw.index(b"\n") + 1)
    blank = _BLANK_LINE.search(raw)
    return slice(blank.start() + 1, blank.end()) if blank else slice(len(raw), len(raw))


def header(raw: bytes) -> bytes:
    """Return the header, with its last line end."""
    return raw[: blank_line(raw).start]


def split(raw: bytes) -> tuple[bytes, bytes]:
    """Return the header and the body. The blank line is in neither."""
    blank = blank_line(raw)
    return raw[: blank.start], raw[blank.stop :]


@cache
def field_pattern(*names: str) -> re.Pattern[bytes]:
    """Matches a whole field of one of these names, or of any name. The groups are its name and its value."""
    return re.compile(rb"(?im)^%b\n?" % _field(names))


@cache
def _after_line_end(*names: str) -> re.Pattern[bytes]:
    """The regex engine finds a literal line end four times as quickly as the start of a line."""
    return re.compile(rb"(?i)\n" + _field(names))


def _field(names: tuple[str, ...]) -> bytes:
    name = "|".join(map(re.escape, names)) or "[!-9;-~]++"
    # Possessive, or the regex engine keeps a record of every folded line.
    return rf"({name})[ \t]*+:(.*+(?:\n[ \t].*+)*+)".encode()


def fields(head: bytes, *names: str) -> list[tuple[bytes, bytes]]:
    """Return the name and value of each field of these names, or of all fields, in order and as written."""
    return _after_line_end(*names).findall(b"\n" + head)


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
    kept = field_pattern(FLAG, STATUS).sub(b"", head)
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
