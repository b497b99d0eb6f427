# cython: annotation_typing=True, infer_types=True
"""Picks out the header that the sender wrote, in a form that delivery does not change.

Values are read only from a list of fields to keep. No list of fields to drop could know every header that
a site's MTA, filters and mailboxes add, and one that got through would teach the model the delivery path.
Other fields count by name alone, and only where they stand between the sender's: a site adds its own above
or below those.
"""

import re
from collections.abc import Callable

import cython
import msgspec

from spamd.mail import domains
from spamd.mail.charsets import decode, decode_words
from spamd.mail.marks import without_tags
from spamd.mail.part import MAX_VALUE, Part
from spamd.mail.spaces import single_spaced

MAX_FIELD = 200
MAX_NAME = 60
MAX_NAMES = 40
_REMEMBERED = 1024

_KEPT = frozenset(
    """
    from to cc reply-to sender subject in-reply-to references mime-version content-type
    content-transfer-encoding content-disposition content-language content-class accept-language
    organization user-agent x-mailer x-mimeole x-priority x-msmail-priority importance priority
    thread-index thread-topic precedence errors-to auto-submitted feedback-id x-feedback-id
    list-id list-unsubscribe list-unsubscribe-post list-help list-post mailing-list mail-followup-to
    x-mailman-version x-beenthere x-accept-language x-sender x-report-abuse x-complaints-to
    message-id dkim-signature
    """.split()  # noqa: SIM905
)
# These may stand among the trace fields, so they do not mark where the sender's fields begin or end.
_ROAMING = frozenset({"message-id", "dkim-signature"})
_SITES = re.compile(
    "received|deliver|return-path|envelope|original-to|apparently|authentication|^arc-|dkim|date|time"
    "|spam|virus|scan|bogosity|crm114|greylist|filter|status|keywords|uid|imap|mozilla|length|lines|convert"
    "|amavis|barracuda|proofpoint|mimecast|quarantine|forefront"
)
# What Sendmail and Postfix make up for a message that came without one.
_MTA_MESSAGE_ID = re.compile(rb"\s*<(?:\d{12}\.\w{8,15}|\d{14}\.[0-9A-Za-z]{6,20})@")
_SIGNER = re.compile(rb";\s*+d\s*+=\s*+([\w.-]{1,253})")
_NOT_ADDRESS = re.compile(r'(?<!\\)"[^"\\]*+(?:\\.[^"\\]*+)*"(?!@)|\([^()]*+\)')
_IN_BRACKETS = re.compile(r"<([^<>@]*+@[^<>]*+)>")
_BARE_ADDRESS = re.compile(r"(?<![^\s,:;<>])([^\s,:;<>@]++@[^\s,;<>]++)")
_ZONE = re.compile(rb":\d\d\s+([+-]?\w{1,5})")


class Header(msgspec.Struct):
    #: The first value of each kept field, under its name in lower case.
    fields: dict[str, str]
    #: The sender's field names, in order and as spelled.
    names: tuple[str, ...]
    #: Of the Date field, only this is kept.
    zone: str


def senders_header(part: Part) -> Header:
    fields: dict[str, str] = {}
    names: list[str] = []
    others: list[str] = []
    zone, within = "", False
    written: bytes
    value: bytes
    for written, value in part.fields:
        name: _Name = _NAMES.get(written) or _remembered(written[:MAX_NAME])
        if name.is_kept:
            if name.lower in fields or (name.lower == "message-id" and _MTA_MESSAGE_ID.match(value)):
                continue
            if not name.is_roaming:
                within = True
                names += others
                others.clear()
            fields[name.lower] = (
                name.read(part.values(written.lower())) if name.read else _plain(value[:1000])
            )
            names.append(name.spelled)
        elif within and name.lower == "date":  # One that Sendmail adds stands above the sender's fields.
            zone = zone or (found[1].decode() if (found := _ZONE.search(value, 0, MAX_FIELD)) else "")
        elif within and name.may_be_senders and len(others) < MAX_NAMES:
            others.append(name.spelled)
    return Header(fields, tuple(dict.fromkeys(names))[:MAX_NAMES], zone)


def subject_of(part: Part) -> str:
    """Without other filters' tags."""
    return _subject(part.values(b"subject"))


def address_in(field: str) -> str:
    """The first address in a From field, in lower case, with its domain in ASCII."""
    if '"' in field or "(" in field:
        field = _NOT_ADDRESS.sub(" ", field)
    found = _IN_BRACKETS.search(field) or _BARE_ADDRESS.search(field)
    if not found:
        return ""
    local, _, host = found[1].strip().lower().rpartition("@")
    return f"{local}@{host if host.isascii() else domains.in_ascii(host)}"[:MAX_FIELD]


@cython.final
@cython.cclass
class _Name:
    """What a field's name says of the field."""

    spelled: str
    lower: str
    is_kept: cython.bint
    is_roaming: cython.bint
    may_be_senders: cython.bint
    read: Callable[[list[bytes]], str] | None

    def __init__(self, spelled: str) -> None:
        self.spelled, self.lower = spelled, spelled.lower()
        self.is_kept, self.is_roaming = self.lower in _KEPT, self.lower in _ROAMING
        self.may_be_senders, self.read = not _SITES.search(self.lower), _SPECIAL.get(self.lower)


_NAMES: dict[bytes, _Name] = {}


@cython.cfunc
def _remembered(written: bytes) -> _Name:
    if len(_NAMES) >= _REMEMBERED:
        _NAMES.clear()
    return _NAMES.setdefault(written, _Name(written.decode()))


@cython.cfunc
def _plain(value: bytes) -> str:
    """MTAs refold fields, and Sendmail respaces lists of addresses."""
    text: str = decode_words(decode(value))
    return single_spaced(text.replace(",", ", "))[:MAX_FIELD]


def _subject(values: list[bytes]) -> str:
    """Of several, mail programs differ in which they show."""
    written = values[0] if len(values) == 1 else b" ".join(dict.fromkeys(values[:1] + values[-1:]))
    # Invisible characters stay: the model counts them as a disguise.
    return without_tags(single_spaced(decode_words(decode(written[:MAX_VALUE]))))[:MAX_FIELD]


def _signers(signatures: list[bytes]) -> str:
    signers = [_SIGNER.search(b";" + signature[:2000]) for signature in signatures[:3]]
    return " ".join([domains.registered(signer[1].decode()) for signer in signers if signer])[:MAX_FIELD]


_SPECIAL = {"subject": _subject, "thread-topic": _subject, "dkim-signature": _signers}
