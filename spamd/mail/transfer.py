# cython: annotation_typing=True, infer_types=True
"""Undoes what is done to mail to carry or store it, as forgivingly as mail programs do. It never fails."""

import binascii
import re

import cython
from cython.cimports.scalars import Bytes, find_byte, index, memcpy

_BREAK = cython.declare(index, 997)
_BROKEN = re.compile(rb"(?<!\r)[^\r\n]?(\r?\n )")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")
_NOT_ENCODED = re.compile(rb"[^A-Za-z0-9+/=\s]|[ \t][^\s]")
_FOOTER = re.compile(rb"\n(?:-- ?|[-_]{8,}+)\r?\n")
_DASHED_LINE = re.compile(rb"\n--.*")
_UUENCODE_NAMES = frozenset({b"x-uuencode", b"uuencode", b"x-uue", b"uue"})
_UUENCODED = re.compile(rb"(?m)^[!-M][ -`]*+(?=\r?$)")
_HEX_DIGITS = cython.declare(
    bytes, bytes(b"0123456789abcdef".find(bytes([n]).lower()) % 17 for n in range(256))
)


def as_sent(raw: bytes) -> bytes:
    """Undoes what happens to mail after the milter has seen it.

    Postfix breaks a line at 998 bytes, or 997 and a doubled dot. An mbox puts `>` before `From `, and cannot
    always tell that from the sender's own.
    """
    data: Bytes = raw
    pieces: list[bytes] = []
    taken: index = 0
    start: index = 0
    while start < len(raw):
        end: index = find_byte(data, ord("\n"), start, len(raw))
        at: index = start
        while data[at] == ord(">"):
            at += 1
        if 0 < start < at and data[at] == ord("F") and raw.startswith(b"From ", at):
            pieces.append(raw[taken:start])
            taken = at
        if end - start >= _BREAK and (broken := _BROKEN.match(raw, start + _BREAK)):
            pieces.append(raw[taken : broken.start(1)])
            taken = broken.end()
        start = end + 1
    return b"".join([*pieces, raw[taken:]]) if pieces else raw


def decoded(body: bytes, encodings: list[bytes]) -> bytes:
    """Where the part names several encodings, the body shows which is true."""
    if b"base64" in encodings and (len(set(encodings)) == 1 or not _NOT_ENCODED.search(body)):
        return from_base64(body)
    if b"quoted-printable" in encodings:
        return from_quoted_printable(body)
    if not _UUENCODE_NAMES.isdisjoint(encodings):
        return b"".join(map(_from_uuencode, _UUENCODED.findall(body))) or body
    return body


def from_quoted_printable(encoded: bytes) -> bytes:
    """A soft line break may have spaces before its end. An equals sign that encodes nothing stays."""
    data: Bytes = encoded  # It ends with a NUL, which stops each look ahead.
    digits: Bytes = _HEX_DIGITS
    buffer = bytearray(len(encoded))
    out = cython.cast(cython.p_uchar, buffer)
    at: index = 0
    size: index = 0
    while True:
        sign: index = find_byte(data, ord("="), at, len(encoded))
        memcpy(cython.address(out[size]), cython.address(data[at]), sign - at)
        size += sign - at
        at = sign + 1
        if at >= len(encoded):
            return bytes(out[:size])
        if digits[data[at]] < 16 and digits[data[at + 1]] < 16:
            out[size] = digits[data[at]] * 16 + digits[data[at + 1]]
            at, size = at + 2, size + 1
            continue
        end: index = at
        while data[end] in b" \t\r":
            end += 1
        if data[end] == ord("\n") or end == len(encoded):
            at = min(end + 1, len(encoded))
        else:
            out[size] = ord("=")
            at, size = at + (data[at] == ord("=")), size + 1


def from_base64(data: bytes) -> bytes:
    """Reads on after padding, and leaves out stray lines and a footer that a mailing list added."""
    if b"-" in data or b"_" in data:
        data = _DASHED_LINE.sub(b"", _FOOTER.split(data, maxsplit=1)[0])
    data = data.rstrip(b"= \t\r\n")
    return b"".join(map(_unpadded, data.split(b"="))) if b"=" in data else _unpadded(data)


def _from_uuencode(line: bytes) -> bytes:
    """Its first character gives its length, and some programs write more than that."""
    return binascii.a2b_uu(line[: 1 + ((line[0] - 32) * 4 + 2) // 3])


def _unpadded(data: bytes) -> bytes:
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:  # One letter is left over.
        return binascii.a2b_base64(_NOT_BASE64.sub(b"", data)[:-1])
