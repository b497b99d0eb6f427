# cython: annotation_typing=True, infer_types=True
"""One part of a MIME message: its header fields, what they say of it, and its content."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes

import cython
from cython.cimports.scalars import find_byte

from spamd.mail import transfer
from spamd.mail.charsets import decode, decode_words
from spamd.mail.headers import fields

#: How much of a field's value is read.
MAX_VALUE = 4000

_MEDIA_TYPE = re.compile(rb"""[\s"]*+(?:\([^()]*+\)\s*+)?([\w.+-]++)\s*+/\s*+([\w.+-]++)""")
_PARAMETER = re.compile(
    rb"""[;\s]([\w-]++)(?:\*(\d{1,3}))?(\*)?\s*+=\s*+(?:"([^"\\]*+(?:\\.[^"\\]*+)*)"?|([^;\r\n]*+))""",
    re.DOTALL,
)
_TOKEN = re.compile(rb"[\w-]+")
_COMMENT = re.compile(rb"\([^()]*+\)")


@cython.final
@cython.cclass
class Part:
    #: The name and value of each, as written.
    fields: list[tuple[bytes, bytes]] = cython.declare(list, visibility="readonly")
    #: The media type in each Content-Type field, and in the first.
    kinds: list[str] = cython.declare(list, visibility="readonly")
    kind: str = cython.declare(str, visibility="public")
    #: As it stands in the message. Of a multipart, the preamble.
    body: bytes = cython.declare(bytes, visibility="public")
    children: list[Part] = cython.declare(list, visibility="public")
    _encodings: list[bytes]

    def __init__(self, head: bytes, default_kind: str = "text/plain") -> None:
        self.fields = fields(head)
        self.kinds = [_media_type(_before_parameters(value)) for value in self.values(b"content-type")[:4]]
        self.kind = self.kinds[0] if self.kinds else default_kind
        self._encodings = self.values(b"content-transfer-encoding")
        self.body = b""
        self.children = []

    @cython.ccall
    def values(self, name: bytes) -> list[bytes]:
        """Of each field of this name, which is given in lower case."""
        found = []
        for field in self.fields:
            written: bytes = field[0]
            if len(written) == len(name) and written[0] | 32 == name[0] and written.lower() == name:
                found.append(field[1])
        return found

    def value(self, name: bytes) -> str:
        """The first field of this name, with its encoded words left as they are."""
        values = self.values(name)
        return decode(values[0][:MAX_VALUE]) if values else ""

    @cython.ccall
    def parameters(self, name: bytes, field: bytes = b"content-type") -> list[bytes]:
        """Every value that is given for it. Those in pieces (RFC 2231) are joined, and made UTF-8."""
        found: list[bytes] = []
        value: bytes
        for value in self.values(field)[:4]:
            if name in value.lower():
                found += _short_parameters(value, name) if len(value) < 60 else _parameters(value, name)
        return found

    @property
    def charset(self) -> str:
        labels = self.parameters(b"charset")
        return labels[0].partition(b" ")[0].partition(b",")[0].decode("latin-1") if labels else ""

    @property
    def filename(self) -> str:
        names = self.parameters(b"filename", b"content-disposition") or self.parameters(b"name")
        return decode_words(decode(names[0][-MAX_VALUE:])) if names else ""

    @property
    def is_attached(self) -> bool:
        """Whether all mail programs keep it out of the text."""
        values = self.values(b"content-disposition")
        return bool(values) and set(map(_token, values)) == {b"attachment"}

    def content(self) -> bytes:
        return (
            transfer.decoded(self.body, list(map(_token, self._encodings))) if self._encodings else self.body
        )

    def replace_content(self, content: bytes) -> None:
        self.body = content
        self._encodings = []

    def leaves(self) -> list[Part]:
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]


def _parameters(value: bytes, name: bytes) -> list[bytes]:
    found = []
    pieces, label = {}, b""
    for key, number, star, quoted, bare in _PARAMETER.findall(value):
        if key.lower() != name:
            continue
        text = quoted.replace(b"\r", b"").replace(b"\n", b"") or bare.strip()
        if star and not int(number or 0) and text.count(b"'") > 1:
            label, _, text = text.split(b"'", 2)
        if number or star:
            pieces[int(number or 0)] = unquote_to_bytes(text) if star else text
        else:
            found.append(text)
    if pieces:
        joined = b"".join([pieces[number] for number in sorted(pieces)])
        found.insert(0, decode(joined, label.decode("latin-1")).encode())
    return found


#: Most mail has one of a few values, such as `text/plain; charset=utf-8`.
_short_parameters = lru_cache(maxsize=256)(_parameters)


@cython.cfunc
def _before_parameters(value: bytes) -> bytes:
    return value[: find_byte(value, ord(";"), 0, len(value))].strip()[:200]


@lru_cache(maxsize=256)
def _media_type(value: bytes) -> str:
    named = _MEDIA_TYPE.match(value)
    return b"/".join(named.groups()).lower().decode() if named else "text/plain"


@lru_cache(maxsize=256)
def _first_word(value: bytes) -> bytes:
    token = _TOKEN.search(value)
    return token[0].lower() if token else b""


def _token(value: bytes) -> bytes:
    return _first_word((_COMMENT.sub(b"", value) if b"(" in value else value).lstrip()[:100])
