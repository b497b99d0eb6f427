"""Names a message by what delivery leaves alone, and one delivery of it by its Received lines too.

Both need only the header and the first BODY_PREFIX bytes of the body, whatever the line ends.
"""

import codecs
from hashlib import blake2b

from spamd.mail.headers import blank_line, fields, header

BODY_PREFIX = 8192

# Counted without CRs and without the ">" that an mbox puts before "From ", so the rest is their room.
_BODY_CHARACTERS = BODY_PREFIX // 2
_WHITE_SPACE = b" \t\r\n"
_NAMING_FIELDS = ("from", "to", "date", "subject", "message-id")


def digest(raw: bytes) -> bytes:
    blank = blank_line(raw)
    head = raw[: blank.start].removeprefix(codecs.BOM_UTF8)
    naming = sorted(name.lower() + b":" + value for name, value in fields(head, *_NAMING_FIELDS))
    start = raw[blank.stop : blank.stop + BODY_PREFIX].translate(None, b"\r>")[:_BODY_CHARACTERS]
    return _hash([*naming, start])


def delivery(raw: bytes) -> bytes:
    received = [value for _, value in fields(header(raw), "received")]
    return _hash([digest(raw).hex().encode(), *received])


def _hash(pieces: list[bytes]) -> bytes:
    """White space is left out, because servers fold headers and add blank lines at the end."""
    return blake2b(b"\0".join(pieces).translate(None, _WHITE_SPACE), digest_size=16).digest()
