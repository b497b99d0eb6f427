"""The body and the files in Outlook's winmail.dat (TNEF, Microsoft's MS-OXTNEF)."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from spamd.mail.charsets import decode, decode_html

SIGNATURE = b"\x78\x9f\x3e\x22"

_BODY, _FILE_DATA, _FILE_NAME, _NEXT_FILE, _PROPERTIES, _CODE_PAGE = (
    0x800C,
    0x800F,
    0x8010,
    0x9002,
    0x9003,
    0x9007,
)
_PLAIN, _RTF, _HTML, _INTERNET_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE
_UNICODE, _MULTIPLE, _NAMED = 0x1F, 0x1000, 0x8000
_COUNTED = (0x0D, 0x1E, _UNICODE, 0x102)
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}


class Winmail(NamedTuple):
    plain: str
    html: str
    #: Compressed.
    rtf: bytes
    #: The name and content of each.
    files: list[tuple[str, bytes]]


def open_winmail(data: bytes) -> Winmail:
    """Of a damaged one, what stands before the damage."""
    found: dict[int, bytes] = {}
    files: list[dict[int, bytes]] = [{}]
    with suppress(struct.error):
        for name, value in _attributes(data):
            if name == _PROPERTIES:
                found.update(_properties(value))
            elif name == _NEXT_FILE or name in files[-1]:
                files.append({name: value})
            else:
                (files[-1] if name in (_FILE_DATA, _FILE_NAME) else found)[name] = value
    label = _label(found.get(_CODE_PAGE, b""))
    return Winmail(
        decode(found.get(_PLAIN) or found.get(_BODY, b""), label),
        decode_html(found.get(_HTML, b""), _label(found.get(_INTERNET_CODE_PAGE, b""))),
        found.get(_RTF, b""),
        [
            (decode(one.get(_FILE_NAME, b"").rstrip(b"\0"), label), one[_FILE_DATA])
            for one in files
            if _FILE_DATA in one
        ],
    )


def _label(code_page: bytes) -> str:
    number = int.from_bytes(code_page[:4], "little")
    return "" if number in (0, 1252) else f"cp{number}"


def _attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = len(SIGNATURE) + 2
    while at < len(data):
        _, name, _, size = struct.unpack_from("<BHHI", data, at)
        yield name, data[at + 9 : at + 9 + size]
        at += 9 + size + 2


def _properties(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 4

    def number() -> int:
        nonlocal at
        at += 4
        return int(struct.unpack_from("<I", data, at - 4)[0])

    def take(size: int) -> bytes:
        nonlocal at
        start, at = at, at + size + -size % 4
        return data[start : start + size]

    while at < len(data):
        name, kind = divmod(number(), 0x10000)
        if name >= _NAMED:
            take(16)
            take(number() if number() else 4)
        single = kind & ~_MULTIPLE
        for _ in range(min(number() if kind & _MULTIPLE or kind in _COUNTED else 1, (len(data) - at) // 4)):
            value = take(number() if single in _COUNTED else _SIZES.get(single, 4))
            yield name, b"\xff\xfe" + value if single == _UNICODE else value
