"""Opens a message: its header fields, its text and HTML parts, and what is attached.

Any bytes open. What the MIME parser refuses is read again part by part, so that one broken part, or
nesting without end, hides nothing from the filter.
"""

import base64
import re
from contextlib import suppress
from typing import NamedTuple

from fast_mail_parser import ParseError, PyLazyMail, parse_email

from spamd.mail.headers import split

MAX_PARTS = 100

_BOUNDARY = re.compile(rb"\n--\S.*\n")
_FIELD = re.compile(rb"(?m)^[!-9;-~]+:.*(?:\n[ \t].*)*")
_MULTIPART = re.compile(rb"(?i)content-type:\s*multipart/")
_BASE64 = re.compile(rb"(?i)content-transfer-encoding:\s*base64")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")


class Message(NamedTuple):
    fields: dict[str, list[str]]
    sender: str
    plain: list[str]
    html: list[str]
    attachments: list[tuple[str, str]]


def open_message(raw: bytes) -> Message:
    try:
        parts = [parse_email(raw, mode="lazy")]
    except ParseError:
        parts = _salvage(raw)
    top = parts[0]
    return Message(
        top.headers,
        top.from_.address if top.from_ else "",
        [text for part in parts for text in part.text_plain[:MAX_PARTS]],
        [text for part in parts for text in part.text_html[:MAX_PARTS]],
        [(one.mimetype, one.filename) for part in parts for one in part.attachments[:MAX_PARTS]],
    )


def _salvage(raw: bytes) -> list[PyLazyMail]:
    top, *pieces = _BOUNDARY.split(raw)
    leaves = [piece for piece in pieces if piece and not _MULTIPART.search(piece)]
    return [_mend(piece) for piece in (top, *leaves[:MAX_PARTS])]


def _mend(piece: bytes) -> PyLazyMail:
    """Parse one part without its stray header lines, and without the bytes that are not base64."""
    head, body = split(piece)
    fields = b"\n".join(_FIELD.findall(head))
    if _BASE64.search(fields):
        body = base64.b64encode(base64.b64decode(_whole_quads(_NOT_BASE64.sub(b"", body))))
    with suppress(ParseError):
        if fields:
            return parse_email(fields + b"\n\n" + body, mode="lazy")
    return parse_email(b"\n" + piece, mode="lazy")


def _whole_quads(letters: bytes) -> bytes:
    return letters[: len(letters) // 4 * 4]
