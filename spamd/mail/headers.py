"""Finds and replaces the verdict headers of a raw message, and changes no other byte of it."""

import re
from collections.abc import Iterable

from spamd.labels import Verdict

FLAG = "X-Spam-Flag"
STATUS = "X-Spam-Status"
VERDICT_HEADERS = {FLAG.lower(), STATUS.lower()}

_BLANK_LINE = re.compile(rb"\n\r?\n")
_VERDICT_FIELD = re.compile(rb"(?im)^x-spam-(?:flag|status)[ \t]*:.*(?:\n[ \t].*)*\n?")
_OUR_STATUS = re.compile(
    rb"(?im)^x-spam-status:\s*(?:yes|no),\s+score=\S+\s+required=\S+\s+verdict=(%b)\b"
    % "|".join(Verdict).encode()
)
# An mbox separator, or a stray continuation line, which would otherwise run on from our last header.
_BEFORE_HEADERS = re.compile(rb"(?:From (?![ \t]*:).*\n)?(?:[ \t].*\n)*")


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


def stamp(raw: bytes, headers: Iterable[tuple[str, str]]) -> bytes:
    """Return the message with these headers on top, in place of any verdict headers that it came with."""
    head = header(raw)
    kept = _VERDICT_FIELD.sub(b"", head)
    line_end = "\r\n" if raw[: raw.find(b"\n") + 1].endswith(b"\r\n") else "\n"
    ours = "".join(f"{name}: {value}{line_end}" for name, value in headers).encode()
    top = before.end() if (before := _BEFORE_HEADERS.match(kept)) else 0
    return b"".join((kept[:top], ours, kept[top:], memoryview(raw)[len(head) :]))


def our_verdict(raw: bytes) -> Verdict | None:
    """Return the verdict that we stamped on a stored message. Other filters' headers have another form."""
    status = _OUR_STATUS.search(header(raw))
    return Verdict(status[1].decode().lower()) if status else None
