"""Takes the original message out of what another filter, or a user who reports it, wrapped it in.

The lesson is the original. Its wrapper is the same for all spam, and like no spam that arrives.
"""

import re

from spamd.mail import domains
from spamd.mail.abridge import abridge
from spamd.mail.charsets import decode
from spamd.mail.fields import subject_of
from spamd.mail.headers import header
from spamd.mail.mime import open_message
from spamd.mail.part import Part
from spamd.mail.reports import delivery_report
from spamd.mail.saved import looks_like_mail, unwrapped
from spamd.mail.shown import SHORT, Shown, is_message

MAX_WRAPPERS = 4

_MAY_BE_FILTERED = re.compile(rb"(?i)/mixed")
_FORWARD_PREFIX = re.compile(
    r"(?i)\[?(?:fwd?|wg|tr|rv|enc|i|vs|vb|vl|pd|doorst|пересл|转发|轉寄|転送) ?[:：]"
)
_FORWARD_LINE = re.compile(
    r"(?im)^(?:-{2,20} ?[^-\n]{5,40}-{2,20}|begin forwarded message:|_{20,80})"
    r"\s{1,8}+(?=(?:> ?)?(?:from|subject):)"
)
_QUOTING = re.compile(r"(?m)^> ?")


def original(raw: bytes, forwards: bool = False) -> bytes:
    """The first of `originals`."""
    return originals(raw, forwards)[0]


def originals(raw: bytes, forwards: bool = False, wrappers: int = MAX_WRAPPERS) -> list[bytes]:
    """What is inside, or else the message itself. `forwards` is for mail that was reported as spam."""
    if not (forwards or _MAY_BE_FILTERED.search(header(raw))):
        return [raw]
    root = open_message(abridge(raw)).root
    # Spam may look like a forward itself, so only the reporter's own is opened.
    inside = _filtered(root) or (_forwarded(root) if forwards else [])
    if not (inside and wrappers):
        return [raw]
    return [found for one in inside for found in originals(one, False, wrappers - 1)]


def _filtered(root: Part) -> list[bytes]:
    """SpamAssassin's `report_safe` 1 and 2, and amavis's `defang_spam`."""
    return _mail_in(
        [
            part
            for part in root.children[1:]
            if part.parameters(b"x-spam-type") == [b"original"]
            or "before spamassassin" in part.value(b"content-description").lower()
        ]
    )


def _forwarded(root: Part) -> list[bytes]:
    is_named_so = bool(_FORWARD_PREFIX.match(subject_of(root)))
    attached = [part for part in root.leaves() if is_message(part)]
    if not (attached or is_named_so) or delivery_report(root):
        return []
    if not attached:
        return _quoted(root)
    return _mail_in(attached) if is_named_so or _is_cover_note(root) else []


def _is_cover_note(root: Part) -> bool:
    texts = [part for part in root.leaves() if part.kind in ("text/plain", "text/html")]
    pages = [page for part in texts for page in Shown(part, with_files=False).pages]
    return _is_internal(root) or not any(page.links or len(page.text) >= SHORT for page in pages)


def _is_internal(root: Part) -> bool:
    sender = domains.of_address(root.value(b"from"))
    return bool(sender) and sender == domains.of_address(root.value(b"to"))


def _quoted(root: Part) -> list[bytes]:
    """A colleague's forward in the text, which keeps only a few header fields of the original."""
    plain = next((part for part in root.leaves() if part.kind == "text/plain"), None)
    text = decode(plain.content(), plain.charset) if plain and _is_internal(root) else ""
    if not (line := _FORWARD_LINE.search(text)):
        return []
    quoted = text[line.end() :]
    return [(_QUOTING.sub("", quoted) if quoted.startswith(">") else quoted).encode()]


def _mail_in(parts: list[Part]) -> list[bytes]:
    return list(filter(looks_like_mail, (unwrapped(part.content()) for part in parts)))
