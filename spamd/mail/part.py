"""One part of a MIME message: its header fields, what they say of it, and its content."""

import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from spamd.mail import transfer
from spamd.mail.charsets import decode, decode_words
from spamd.mail.headers import fields
from spamd.mail.scanning import by_name

#: How much of a field's value is read.
MAX_VALUE = 4000

_MEDIA_TYPE = re.compile(rb"""[\s"]*+(?:\([^()]*+\)\s*+)?([\w.+-]++)\s*+/\s*+([\w.+-]++)""")
_PARAMETER = re.compile(
    rb"""[;\s]([\w-]++)(?:\*(\d{1,3}))?(\*)?\s*+=\s*+(?:"([^"\\]*+(?:\\.[^"\\]*+)*)"?|([^;\r\n]*+))""",
    re.DOTALL,
)
_TOKEN = re.compile(rb"[\w-]+")
_COMMENT = re.compile(rb"\([^()]*+\)")


class Part:
    __slots__ = ("_encodings", "body", "children", "fields", "header", "kind", "kinds")

    def __init__(self, head: bytes, default_kind: str = "text/plain") -> None:
        self.fields = fields(head)
        #: The values of each field, under its name in lower case.
        self.header = by_name(self.fields)
        #: The media type in each Content-Type field, and in the first.
        self.kinds = [
            _media_type(value.partition(b";")[0].strip()[:200])
            for value in self.header.get(b"content-type", ())[:4]
        ]
        self.kind = self.kinds[0] if self.kinds else default_kind
        self._encodings = self.header.get(b"content-transfer-encoding")
        #: As it stands in the message. Of a multipart, the preamble.
        self.body = b""
        self.children: list[Part] = []

    def value(self, name: bytes) -> str:
        """The first field of this name, with its encoded words left as they are."""
        return decode(self.header[name][0][:MAX_VALUE]) if name in self.header else ""

    def parameters(self, name: bytes, field: bytes = b"content-type") -> list[bytes]:
        """Every value that is given for it. Those in pieces (RFC 2231) are joined, and made UTF-8."""
        found = []
        for value in self.header.get(field, ())[:4]:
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
                joined = b"".join(pieces[number] for number in sorted(pieces))
                found.insert(0, decode(joined, label.decode("latin-1")).encode())
        return found

    @property
    def charset(self) -> str:
        labels = self.parameters(b"charset")
        return labels[0].partition(b" ")[0].decode("latin-1") if labels else ""

    @property
    def filename(self) -> str:
        names = self.parameters(b"filename", b"content-disposition") or self.parameters(b"name")
        return decode_words(decode(names[0][-MAX_VALUE:])) if names else ""

    @property
    def is_attached(self) -> bool:
        """Whether all mail programs keep it out of the text."""
        values = self.header.get(b"content-disposition")
        return all(_token(value) == b"attachment" for value in values) if values else False

    def content(self) -> bytes:
        return (
            transfer.decoded(self.body, list(map(_token, self._encodings))) if self._encodings else self.body
        )

    def replace_content(self, content: bytes) -> None:
        self.body = content
        self._encodings = []

    def leaves(self) -> list["Part"]:
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]


@lru_cache(maxsize=256)
def _media_type(value: bytes) -> str:
    named = _MEDIA_TYPE.match(value)
    return b"/".join(named.groups()).lower().decode() if named else "text/plain"


def _token(value: bytes) -> bytes:
    token = _TOKEN.search(_COMMENT.sub(b"", value) if b"(" in value else value)
    return token[0].lower() if token else b""
