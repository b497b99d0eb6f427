# cython: annotation_typing=True, infer_types=True
"""Divides any bytes into a tree of MIME parts, in one pass.

Spam is built so that a filter and a mail program divide it differently. Where they could, no text is lost
here, and the oddity is named. The MIME libraries each take one view, and say nothing of the other.
"""

import codecs
import re
from heapq import nlargest

import cython
import msgspec
from cython.cimports.scalars import Bytes, find_byte, index

from spamd.mail.headers import blank_line, field_spans
from spamd.mail.part import Part
from spamd.mail.transfer import as_sent

MAX_PARTS = 200
MAX_DEPTH = 30

_PART_HEADER = re.compile(rb"(?i)\ncontent-[a-z-]{1,30}[ \t]*:")
_FIRST_BOUNDARY = re.compile(rb"(?im)^--(\S.{0,200})\ncontent-")
_SINGLE_FIELDS = (b"content-type", b"content-transfer-encoding", b"content-disposition", b"subject", b"from")


class MimeMessage(msgspec.Struct):
    root: Part
    oddities: set[str]


def open_message(raw: bytes) -> MimeMessage:
    return _Divider(as_sent(raw.removeprefix(codecs.BOM_UTF8))).message()


@cython.final
@cython.cclass
class _Divider:
    raw: bytes
    oddities: set[str]
    #: The multipart that each open boundary divides, and its depth.
    open: dict[bytes, tuple[Part, int]]
    reused: set[bytes]
    parts: list[Part]
    depth: index
    #: Where the body of the newest part begins.
    start: index

    def __init__(self, raw: bytes) -> None:
        self.raw, self.oddities, self.open, self.reused, self.parts = raw, set(), {}, set(), []

    @cython.cfunc
    def message(self) -> MimeMessage:
        root = self._part(0, len(self.raw), "text/plain", 0)
        if root.kind.startswith("multipart/"):
            self._divide(root)
        else:
            root.body = self.raw[self.start :]
        if len(self.parts) > MAX_PARTS or self.depth > MAX_DEPTH:
            self.oddities.add("many-parts")
            leaves = [part for part in self.parts if not part.children]
            largest = set(nlargest(MAX_PARTS, leaves, key=_size))
            root.kind, root.children = "multipart/mixed", [part for part in leaves if part in largest]
        return MimeMessage(root, self.oddities)

    @cython.cfunc
    def _divide(self, root: Part) -> cython.void:
        raw, latest = self.raw, b""
        part: Part | None = root
        following: index = self._dashed_line(self.start)
        if not self._has_boundary(following):
            self.oddities.add("odd-boundary")
            if first := _FIRST_BOUNDARY.search(raw, self.start):
                self.open[first[1].rstrip()] = root, 0
        while following < len(raw):
            line: index = following
            end: index = find_byte(raw, ord("\n"), line, len(raw))
            following = self._dashed_line(end + 1)
            boundary: bytes = raw[line + 2 : end].rstrip()
            closes = boundary not in self.open and boundary.endswith(b"--") and boundary[:-2] in self.open
            if not closes and boundary not in self.open:
                latest = latest if latest in self.open else next(reversed(self.open), b"")
                if not (latest and boundary.startswith(latest)) or (
                    part and part.kind.startswith("message/")
                ):
                    continue
                # Some programs take any line that begins with the boundary for it.
                self.oddities.add("odd-boundary")
                if not _PART_HEADER.match(raw, end):
                    continue
                boundary = latest
            if part:
                part.body = raw[self.start : max(line - (2 if raw[line - 2] == ord("\r") else 1), 0)]
            if closes:
                part = None
                self._close(boundary[:-2])
                continue
            latest, (parent, depth) = boundary, self.open[boundary]
            default = "message/rfc822" if parent.kind == "multipart/digest" else "text/plain"
            # The header ends at the next dashed line, at the latest.
            part = self._part(min(end + 1, following), following, default, depth + 1)
            parent.children.append(part)
        if part:
            part.body = raw[self.start :]

    @cython.cfunc
    def _dashed_line(self, at: index) -> index:
        """The first line from here on that begins with two dashes, or else the end."""
        data: Bytes = self.raw
        size: index = len(self.raw)
        while at < size and not data[at] == data[at + 1] == ord("-"):
            at = find_byte(data, ord("\n"), at, size) + 1
        return min(at, size)

    @cython.cfunc
    def _has_boundary(self, line: index) -> cython.bint:
        boundaries = tuple(self.open)
        while line < len(self.raw) and not self.raw.startswith(boundaries, line + 2):
            line = self._dashed_line(find_byte(self.raw, ord("\n"), line, len(self.raw)) + 1)
        return line < len(self.raw)

    @cython.cfunc
    def _close(self, boundary: bytes) -> cython.void:
        """It stays open where some programs read on: if it has no part yet, or was declared twice."""
        if self.open[boundary][0].children and boundary not in self.reused:
            del self.open[boundary]

    @cython.cfunc
    def _part(self, start: index, end: index, default_kind: str, depth: index) -> Part:
        """The part that begins at `start`, as yet without its body."""
        blank = blank_line(self.raw, start, end)
        head: bytes = self.raw[start : blank.start]
        part = Part(head, default_kind)
        self.start = blank.stop
        if head and not part.fields:
            self.start = start
        elif _is_blank(self.raw, self.start, end) and (rest := _after_fields(self.raw[start:end])):
            self.start = end - len(rest)  # The blank line is missing.
        for name in _SINGLE_FIELDS:
            values: list[bytes] = part.values(name)
            if len(values) > 1 and len(set(values)) > 1:
                self.oddities.add("repeated-field")
        kind: str
        for kind in part.kinds:
            if kind.startswith("multipart/"):
                part.kind = kind
                self._open(part, depth)
                break
        self.parts.append(part)
        self.depth = max(self.depth, depth)
        return part

    @cython.cfunc
    def _open(self, part: Part, depth: index) -> cython.void:
        boundaries = {boundary.rstrip() for boundary in part.parameters(b"boundary")[:8]}
        reused = {boundary for boundary in boundaries if boundary in self.open}
        self.reused |= reused
        if len(boundaries) != 1 or reused:
            self.oddities.add("odd-boundary")
        for boundary in sorted(boundaries):
            # Without quotes, it may end at a space or a comment. One that is open already stays the outer's.
            for spelling in (*boundary.split()[:1], boundary):
                self.open.setdefault(spelling, (part, depth))


def _size(part: Part) -> int:
    return len(part.body)


@cython.cfunc
def _is_blank(data: Bytes, at: index, end: index) -> cython.bint:
    while at < end and data[at] in b" \t\n\r\v\f":
        at += 1
    return at == end


@cython.cfunc
def _after_fields(raw: bytes) -> bytes:
    at = 0
    for span in field_spans(raw):
        if span.start != at:
            break
        at = span.stop
    return raw[at:].lstrip(b"\r\n")
