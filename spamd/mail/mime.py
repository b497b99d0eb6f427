"""Opens a message: its header fields, its text and HTML parts, and what is attached.

Any bytes open. What the MIME parser refuses is read again part by part, so that one broken part, or
nesting without end, hides nothing from the filter.
"""

import base64
import codecs
import re
from contextlib import suppress
from typing import NamedTuple

from fast_mail_parser import ParseError, PyLazyAttachment, PyLazyMail, parse_email

from spamd.mail.headers import fields, split

MAX_PARTS = 100
MAX_ATTACHMENTS = 10

# An mbox adds it, and cannot always tell it from the sender's own.
_MBOX_QUOTING = re.compile(rb"\n>>*From ")
_BREAK = 997
_BROKEN = re.compile(rb"(?<!\r)[^\r\n]?(\r?\n )")
_BOUNDARY = re.compile(rb"\n--\S.*\n")
_MULTIPART = re.compile(rb"(?i)content-type:\s*multipart/")
_BASE64 = re.compile(rb"(?i)content-transfer-encoding:\s*base64")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")


class MimeMessage(NamedTuple):
    header: dict[str, list[str]]
    sender: str
    plain: str
    html: str
    #: The media type and file name of each.
    attachments: list[tuple[str, str]]


def open_message(raw: bytes) -> MimeMessage:
    raw = _MBOX_QUOTING.sub(b"\nFrom ", _rejoin_long_lines(raw.removeprefix(codecs.BOM_UTF8)))
    try:
        parts = [parse_email(raw, mode="lazy")]
    except ParseError:
        parts = _salvage(raw)
    top = parts[0]
    plain = "\n".join([text for part in parts for text in part.text_plain])
    html = "\n".join([text for part in parts for text in part.text_html])
    attachments = [one for part in parts for one in part.attachments]
    return MimeMessage(
        top.headers,
        top.from_.address if top.from_ else "",
        plain,
        html if plain or html else _stand_in(raw, attachments).decode(errors="replace"),
        [(one.mimetype, one.filename) for one in attachments[:MAX_ATTACHMENTS]],
    )


def _rejoin_long_lines(raw: bytes) -> bytes:
    """Undo what Postfix does after the milter: it breaks a line at 998 bytes, or 997 and a doubled dot."""
    pieces, taken, at = [], 0, 0
    while at + _BREAK < len(raw):
        if after_short_line := raw.rfind(b"\n", at, at + _BREAK) + 1:
            at = after_short_line
            continue
        if broken := _BROKEN.match(raw, at + _BREAK):
            pieces.append(raw[taken : broken.start(1)])
            taken = broken.end()
        at = raw.find(b"\n", at) + 1 or len(raw)
    return b"".join([*pieces, raw[taken:]])


def _stand_in(raw: bytes, attachments: list[PyLazyAttachment]) -> bytes:
    """What a mail program shows of a message with no text part: an attached text, or the undivided body."""
    for attachment in attachments:
        if attachment.mimetype.startswith(("text", "message")):
            with suppress(ParseError):
                return attachment.content
    return b"" if attachments else split(raw)[1]


def _salvage(raw: bytes) -> list[PyLazyMail]:
    top, *pieces = _BOUNDARY.split(raw)
    leaves = [piece for piece in pieces if piece and not _MULTIPART.search(piece)]
    return [_mend(piece) for piece in (top, *leaves[:MAX_PARTS])]


def _mend(piece: bytes) -> PyLazyMail:
    """Parse one part without its stray header lines, and without the bytes that are not base64."""
    head, body = split(piece)
    head = b"\n".join(map(b":".join, fields(head)))
    if _BASE64.search(head):
        body = base64.b64encode(base64.b64decode(_whole_quads(_NOT_BASE64.sub(b"", body))))
    with suppress(ParseError):
        if head:
            return parse_email(head + b"\n\n" + body, mode="lazy")
    return parse_email(b"\n" + piece, mode="lazy")


def _whole_quads(letters: bytes) -> bytes:
    return letters[: len(letters) // 4 * 4]
