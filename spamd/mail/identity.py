# cython: annotation_typing=True, infer_types=True
"""Names a message by what delivery leaves alone, and one delivery of it by its Received lines too.

Both need only the header and the first BODY_PREFIX bytes of the body, whatever the line ends.
"""

import codecs
from hashlib import blake2b

import cython
from cython.cimports.scalars import Bytes, index

from spamd.mail.headers import blank_line, fields, header

BODY_PREFIX = 8192

# Counted without CRs and without the ">" that an mbox puts before "From ", so the rest is their room.
_BODY_CHARACTERS = BODY_PREFIX // 2
_IS_KEPT = cython.declare(bytes, bytes([byte not in b" \t\r\n" for byte in range(256)]))
_NAMING_FIELDS = ("from", "to", "date", "subject", "message-id")


def digest(raw: bytes) -> bytes:
    blank = blank_line(raw)
    head = raw[: blank.start].removeprefix(codecs.BOM_UTF8)
    naming = sorted([name.lower() + b":" + value for name, value in fields(head, *_NAMING_FIELDS)])
    return _hash([*naming, _start_of_body(raw, blank.stop)])


def delivery(raw: bytes) -> bytes:
    received = [value for _, value in fields(header(raw), "received")]
    return _hash([digest(raw).hex().encode(), *received])


@cython.cfunc
def _start_of_body(raw: bytes, at: index) -> bytes:
    data: Bytes = raw
    buffer = bytearray(_BODY_CHARACTERS)
    out = cython.cast(cython.p_uchar, buffer)
    end: index = min(at + BODY_PREFIX, len(raw))
    size: index = 0
    while at < end and size < len(buffer):
        out[size] = data[at]
        size += (data[at] != ord("\r")) & (data[at] != ord(">"))
        at += 1
    return bytes(out[:size])


@cython.cfunc
def _hash(pieces: list[bytes]) -> bytes:
    """White space is left out, because servers fold headers and add blank lines at the end."""
    buffer = bytearray(b"\0".join(pieces))
    out = cython.cast(cython.p_uchar, buffer)
    is_kept: Bytes = _IS_KEPT
    size: index = 0
    for at in range(len(buffer)):  # Without the branch that makes `translate` slow.
        byte = out[size] = out[at]
        size += is_kept[byte]
    return blake2b(out[:size], digest_size=16).digest()
