"""Divides any bytes into a tree of MIME parts, in one pass.

Spam is built so that a filter and a mail program divide it differently. Where they could, no text is lost
here, and the oddity is named. The MIME libraries each take one view, and say nothing of the other.
"""

import codecs
import re
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from spamd.mail.headers import blank_line, field_pattern
from spamd.mail.part import Part
from spamd.mail.scanning import dashed_lines, has_long_or_quoted_line

MAX_PARTS = 200
MAX_DEPTH = 30

# An mbox adds it, and cannot always tell it from the sender's own.
_MBOX_QUOTING = re.compile(rb"\n>>*From ")
_BREAK = 997
_BROKEN = re.compile(rb"(?<!\r)[^\r\n]?(\r?\n )")
_PART_HEADER = re.compile(rb"(?i)\ncontent-[a-z-]{1,30}[ \t]*:")
_FIRST_BOUNDARY = re.compile(rb"(?i)\n--(\S.{0,200})\ncontent-")
_SINGLE_FIELDS = (b"content-type", b"content-transfer-encoding", b"content-disposition", b"subject", b"from")


class MimeMessage(NamedTuple):
    root: Part
    oddities: set[str]


def open_message(raw: bytes) -> MimeMessage:
    raw = raw.removeprefix(codecs.BOM_UTF8)
    if has_long_or_quoted_line(raw, _BREAK):
        raw = _MBOX_QUOTING.sub(b"\nFrom ", _rejoin_long_lines(raw))
    return _Divider(raw).message()


class _Divider:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.oddities: set[str] = set()
        #: The multipart that each open boundary divides, and its depth.
        self.open: dict[bytes, tuple[Part, int]] = {}
        self.reused: set[bytes] = set()
        self.parts: list[Part] = []
        self.depth = 0

    def message(self) -> MimeMessage:
        root, body = self._part(self.raw, "text/plain", 0)
        root.body = body
        if root.kind.startswith("multipart/"):
            self._divide(root, b"\n" + body)
        if len(self.parts) > MAX_PARTS or self.depth > MAX_DEPTH:
            self.oddities.add("many-parts")
            leaves = [part for part in self.parts if not part.children]
            largest = set(nlargest(MAX_PARTS, leaves, key=lambda part: len(part.body)))
            root.kind, root.children = "multipart/mixed", [part for part in leaves if part in largest]
        return MimeMessage(root, self.oddities)

    def _divide(self, root: Part, body: bytes) -> None:
        lines = dashed_lines(body)
        if not any(body.startswith(tuple(self.open), before + 3) for before, _ in lines):
            self.oddities.add("odd-boundary")
            if first := _FIRST_BOUNDARY.search(body):
                self.open[first[1].rstrip()] = root, 0
        part: Part | None = root
        start, latest = 1, b""
        for (before, end), (following, _) in pairwise([*lines, (len(body), 0)]):
            boundary = body[before + 3 : end].rstrip()
            closes = boundary not in self.open and boundary.endswith(b"--") and boundary[:-2] in self.open
            if not closes and boundary not in self.open:
                latest = latest if latest in self.open else next(reversed(self.open), b"")
                if not (latest and boundary.startswith(latest)) or (
                    part and part.kind.startswith("message/")
                ):
                    continue
                # Some programs take any line that begins with the boundary for it.
                self.oddities.add("odd-boundary")
                if not _PART_HEADER.match(body, end):
                    continue
                boundary = latest
            if part:
                part.body = body[start:before].removesuffix(b"\r")
            if closes:
                part = None
                self._close(boundary[:-2])
                continue
            latest, (parent, depth) = boundary, self.open[boundary]
            default = "message/rfc822" if parent.kind == "multipart/digest" else "text/plain"
            # The header ends at the next dashed line, at the latest.
            part, rest = self._part(body[end + 1 : following + 1], default, depth + 1)
            start = min(following + 1, len(body)) - len(rest)
            parent.children.append(part)
        if part:
            part.body = body[start:]

    def _close(self, boundary: bytes) -> None:
        """It stays open where some programs read on: if it has no part yet, or was declared twice."""
        if self.open[boundary][0].children and boundary not in self.reused:
            del self.open[boundary]

    def _part(self, raw: bytes, default_kind: str, depth: int) -> tuple[Part, bytes]:
        """The part that `raw` begins with, and what follows its header."""
        blank = blank_line(raw)
        head, body = raw[: blank.start], raw[blank.stop :]
        part = Part(head, default_kind)
        if head and not part.fields:
            body = raw
        elif not body or body.isspace():  # The blank line may be missing.
            body = _after_fields(raw) or body
        for name in _SINGLE_FIELDS:
            if (values := part.header.get(name)) and len(values) > 1 and len(set(values)) > 1:
                self.oddities.add("repeated-field")
        if multiparts := [kind for kind in part.kinds if kind.startswith("multipart/")]:
            part.kind = multiparts[0]
            self._open(part, depth)
        self.parts.append(part)
        self.depth = max(self.depth, depth)
        return part, body

    def _open(self, part: Part, depth: int) -> None:
        boundaries = {boundary.rstrip() for boundary in part.parameters(b"boundary")[:8]}
        reused = {boundary for boundary in boundaries if boundary in self.open}
        self.reused |= reused
        if len(boundaries) != 1 or reused:
            self.oddities.add("odd-boundary")
        for boundary in sorted(boundaries):
            # Without quotes, it may end at a space or a comment. One that is open already stays the outer's.
            for spelling in (*boundary.split()[:1], boundary):
                self.open.setdefault(spelling, (part, depth))


def _after_fields(raw: bytes) -> bytes:
    at = 0
    while field := field_pattern().match(raw, at):
        at = field.end()
    return raw[at:].lstrip(b"\r\n")


def _rejoin_long_lines(raw: bytes) -> bytes:
    """Undo what Postfix does after the milter: it breaks a line at 998 bytes, or 997 and a doubled dot."""
    pieces, taken, at = [], 0, 0
    while at + _BREAK < len(raw):
        if after_short_line := raw.rfind(b"\n", at, at + _BREAK) + 1:
            at = after_short_line
            continue
        if broken := _BROKEN.match(raw, at + _BREAK):
            pieces.append(raw[taken : broken.start(1)])
            taken = broken.end()
        at = raw.find(b"\n", at) + 1 or len(raw)
    return b"".join([*pieces, raw[taken:]])
