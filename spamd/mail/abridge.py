"""Bounds a message of any size, in one pass and in bounded memory.

Cutting at a fixed size would let a flood of headers or a large attachment hide the text behind it. So a
long header keeps its start and the fields that matter most, and a long body keeps its first WHOLE bytes
and the start of each later MIME part. A file that can only be read whole is kept whole, while there is room.
The result does not depend on how the body was cut into chunks.
"""

import re

from spamd.mail.headers import blank_line, field_spans

HEADER = 128 * 1024
WHOLE = 384 * 1024
PART_START = 32 * 1024
LATER_PARTS = 512 * 1024
LATER_FILES = 2 * 1024 * 1024

_CHUNK = 64 * 1024
_PART_HEADER = 1024
_BOUNDARY = b"\n--"
_ATTACHMENT = re.compile(rb"(?i)\ncontent-type:\s*(?:application|audio|font|image|video)/")
_TEXT_FILE = re.compile(rb"(?i)\.(?:[sx]?html?|svg|ics|eml|txt)\b|svg\+xml")
# How PDF, PNG, JPEG, GIF, BMP, WebP, zip, TNEF and S/MIME files begin, in base64.
_FILE = re.compile(rb"(?:\A|\n\r?\n)\s?\s?(?:JVBERi|iVBORw|/9j/|R0lGOD|Qk[0-3]|UklGR|UEsDB|eJ8\+I|MI[A-M])")
_VITAL_FIELDS = ("from", "to", "subject", "content-type", "content-transfer-encoding")
_VITAL_BYTES = 5000


def abridge_header(head: bytes) -> bytes:
    if len(head) <= HEADER:
        return head
    cut = max(head.rfind(b"\n", 0, HEADER), 0)
    vital: dict[bytes, bytes] = {}
    for span in field_spans(head, *_VITAL_FIELDS):
        if span.start >= cut:
            field = head[span.start : min(span.stop, span.start + _VITAL_BYTES)].removesuffix(b"\n")
            vital.setdefault(field.partition(b":")[0].rstrip().lower(), b"\n" + field)
    return (head[:cut] + b"".join(vital.values())).lstrip(b"\n") + b"\n"


class Abridger:
    """Takes a body chunk by chunk."""

    def __init__(self) -> None:
        self._kept: list[bytes] = []
        self._whole_room, self._parts_room, self._files_room = WHOLE, LATER_PARTS, LATER_FILES
        self._part = bytearray()  # The start of the part being read.
        self._is_rest = True  # Whether that is the part in which WHOLE ran out.
        self._tail = b""  # May be the start of a boundary.

    def feed(self, chunk: bytes) -> None:
        if room := self._whole_room:
            self._kept.append(chunk[:room])
            self._whole_room = max(room - len(chunk), 0)
            chunk = chunk[room:]
        if chunk and self._parts_room > 0:
            self._feed_parts(self._tail + chunk)

    def result(self) -> bytes:
        if not self._whole_room and self._parts_room > 0:
            self._extend_part(self._tail)
            self._end_part()
        return b"".join(self._kept)

    def _feed_parts(self, chunk: bytes) -> None:
        # Base64 has no dash, and looking for one byte is many times faster than looking for three.
        *ended, last = chunk.split(_BOUNDARY) if b"-" in chunk else [chunk]
        for piece in ended:
            self._extend_part(piece)
            self._end_part()
            if self._parts_room <= 0:
                return
            self._part += _BOUNDARY
        self._extend_part(last[:-2])
        self._tail = last[-2:]

    def _extend_part(self, piece: bytes) -> None:
        self._part += piece[: PART_START + self._files_room + 1 - len(self._part)]

    def _end_part(self) -> None:
        part, self._part = self._part, bytearray()
        start = b"".join(self._kept).rpartition(_BOUNDARY)[2] if self._is_rest else part
        start = start[:_PART_HEADER]
        if (
            (self._is_rest or len(part) > _PART_HEADER)
            and len(part) <= self._files_room
            and _FILE.search(start)
        ):
            self._files_room -= len(part)
        elif self._is_rest:
            part.clear()
        else:
            del part[
                _PART_HEADER if _ATTACHMENT.search(start) and not _TEXT_FILE.search(start) else PART_START :
            ]
            self._parts_room -= max(len(part), 128)  # So that tiny parts cannot keep us busy.
        self._kept.append(bytes(part))
        self._is_rest = False


def abridge(raw: bytes) -> bytes:
    """Return at most about 3 MiB of a message. One that is already abridged stays much as it is."""
    if len(raw) <= HEADER:
        return raw
    blank, abridger = blank_line(raw), Abridger()
    for at in range(blank.stop, len(raw), _CHUNK):
        abridger.feed(raw[at : at + _CHUNK])
    return abridge_header(raw[: blank.start]) + b"\n" + abridger.result()
