"""Undoes a Content-Transfer-Encoding as forgivingly as mail programs do. It never fails."""

import binascii
import re

_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")
_NOT_ENCODED = re.compile(rb"[^A-Za-z0-9+/=\s]|[ \t][^\s]")
_FOOTER = re.compile(rb"\n(?:-- ?|[-_]{8,}+)\r?\n")
_DASHED_LINE = re.compile(rb"\n--.*")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")


def decoded(body: bytes, encodings: list[bytes]) -> bytes:
    """Where the part names several encodings, the body shows which is true."""
    if b"base64" in encodings and (len(set(encodings)) == 1 or not _NOT_ENCODED.search(body)):
        return from_base64(body)
    if b"quoted-printable" in encodings:
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", body) if b"= " in body[:4096] else body)
    return body


def from_base64(data: bytes) -> bytes:
    """Reads on after padding, and leaves out stray lines and a footer that a mailing list added."""
    if b"-" in data or b"_" in data:
        data = _DASHED_LINE.sub(b"", _FOOTER.split(data, maxsplit=1)[0])
    data = data.rstrip(b"= \t\r\n")
    return b"".join(map(_unpadded, data.split(b"="))) if b"=" in data else _unpadded(data)


def _unpadded(data: bytes) -> bytes:
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:  # One letter is left over.
        return binascii.a2b_base64(_NOT_BASE64.sub(b"", data)[:-1])
