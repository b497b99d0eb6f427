"""Picks out the header that the sender wrote, in a form that delivery does not change.

Values are read only from a list of fields to keep. No list of fields to drop could know every header that
a site's MTA, filters and mailboxes add, and one that got through would teach the model the delivery path.
Other fields count by name alone, and only where they stand between the sender's: a site adds its own above
or below those.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from spamd.mail import domains
from spamd.mail.charsets import decode, decode_words
from spamd.mail.marks import without_tags
from spamd.mail.part import MAX_VALUE, Part

MAX_FIELD = 200
MAX_NAME = 60
MAX_NAMES = 40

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
_SIGNER = re.compile(rb"(?:^|;)\s*d\s*=\s*([\w.-]{1,253})")
_SUBJECTS = ("subject", "thread-topic")
_NOT_ADDRESS = re.compile(r'"(?:[^"\\]|\\.)*+"(?!@)|\([^()]*+\)')
_IN_BRACKETS = re.compile(r"<([^<>@]*+@[^<>]*+)>")
_BARE_ADDRESS = re.compile(r"(?<![^\s,:;<>])([^\s,:;<>@]++@[^\s,;<>]++)")
_ZONE = re.compile(rb":\d\d\s+([+-]?\w{1,5})")
_COMMENT = re.compile(r'\([^()]*\)|"[^"]*"')
_PASS = re.compile(r"\s*(?:dkim|dmarc)\s*=\s*pass\b.*?\sheader\.(?:d|from)\s*=\s*([\w.-]+)", re.DOTALL)


class Header(NamedTuple):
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
    for written in dict(part.fields):
        spelled, name, key, may_be_senders = _about(written[:MAX_NAME])
        if name in _KEPT:
            if name in fields or (name == "message-id" and _MTA_MESSAGE_ID.match(part.header[key][0])):
                continue
            if name not in _ROAMING:
                within = True
                names += others
                others.clear()
            fields[name] = _value(name, part.header[key])
            names.append(spelled)
        elif within and name == "date":  # One that Sendmail adds stands above the sender's fields.
            zone = b"".join(_ZONE.findall(part.header[key][0], 0, MAX_FIELD)[:1]).decode()
        elif within and may_be_senders:
            others.append(spelled)
    return Header(fields, tuple(names[:MAX_NAMES]), zone)


def subject_of(part: Part) -> str:
    """Without other filters' tags."""
    return _value("subject", part.header.get(b"subject", []))


def address_in(field: str) -> str:
    """The first address in a From field, in lower case, with its domain in ASCII."""
    if '"' in field or "(" in field:
        field = _NOT_ADDRESS.sub(" ", field)
    found = _IN_BRACKETS.search(field) or _BARE_ADDRESS.search(field)
    if not found:
        return ""
    local, _, host = found[1].strip().lower().rpartition("@")
    return f"{local}@{host if host.isascii() else domains.in_ascii(host)}"[:MAX_FIELD]


@lru_cache(maxsize=1024)
def _about(written: bytes) -> tuple[str, str, bytes, bool]:
    name = written.decode().lower()
    return written.decode(), name, written.lower(), not _SITES.search(name)


def _value(name: str, values: list[bytes]) -> str:
    if name == "dkim-signature":
        signers = (_SIGNER.search(signature, 0, 2000) for signature in values[:3])
        return " ".join(domains.registered(signer[1].decode()) for signer in signers if signer)[:MAX_FIELD]
    # MTAs refold fields, and Sendmail respaces lists of addresses.
    if name in _SUBJECTS:  # Of several, mail programs differ in which they show.
        written = decode(b" ".join(b" ".join(dict.fromkeys(values[:1] + values[-1:]))[:MAX_VALUE].split()))
        return without_tags(" ".join(decode_words(written).split()))[:MAX_FIELD]
    return " ".join(decode_words(decode(values[0][:1000])).replace(",", ", ").split())[:MAX_FIELD]


def vouched_domains(part: Part, authserv_ids: Collection[str]) -> tuple[str, ...]:
    """The domains that pass DKIM or DMARC in an Authentication-Results field of one of these servers."""
    ours = {one.lower() for one in authserv_ids}
    reports = [decode(one) for one in part.header.get(b"authentication-results", ())]
    vouched: set[str] = set()
    for report in reports[:10]:
        server, *results = _COMMENT.sub(" ", report[:2000].lower()).split(";")
        if ours.intersection(server.split()[:1]):
            vouched.update(passed[1] for result in results if (passed := _PASS.match(result)))
    return tuple(sorted(vouched))
