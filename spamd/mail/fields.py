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
)
# What Sendmail and Postfix make up for a message that came without one.
_MTA_MESSAGE_ID = re.compile(r"<(?:\d{12}\.\w{8,15}|\d{14}\.[0-9A-Za-z]{6,20})@")
_SIGNER = re.compile(r"(?:^|;)\s*d\s*=\s*([\w.-]{1,253})")
_ZONE = re.compile(r":\d\d\s+([+-]?\w{1,5})")
_COMMENT = re.compile(r'\([^()]*\)|"[^"]*"')
_PASS = re.compile(r"\s*(?:dkim|dmarc)\s*=\s*pass\b.*?\sheader\.(?:d|from)\s*=\s*([\w.-]+)", re.DOTALL)


class Header(NamedTuple):
    #: The first value of each kept field, under its name in lower case.
    fields: dict[str, str]
    #: The sender's field names, in order and as spelled.
    names: tuple[str, ...]
    #: Of the Date field, only this is kept.
    zone: str


def senders_header(header: dict[str, list[str]]) -> Header:
    fields: dict[str, str] = {}
    names: list[str] = []
    others: list[str] = []
    zone, within = "", False
    for spelled, values in header.items():
        name = spelled.rstrip().lower()
        if name in _KEPT:
            if name in fields or (name == "message-id" and _MTA_MESSAGE_ID.match(values[0])):
                continue
            if name not in _ROAMING:
                within = True
                names += filter(_may_be_senders, others)
                others.clear()
            fields[name] = _value(name, values)
            names.append(spelled[:MAX_NAME])
        elif within and name == "date":  # One that Sendmail adds stands above the sender's fields.
            zone = "".join(_ZONE.findall(values[0], 0, MAX_FIELD)[:1])
        elif within and len(others) < MAX_NAMES:
            others.append(spelled[:MAX_NAME])
    return Header(fields, tuple(names[:MAX_NAMES]), zone)


@lru_cache(maxsize=1024)
def _may_be_senders(name: str) -> bool:
    return not _SITES.search(name.lower())


def _value(name: str, values: list[str]) -> str:
    if name == "dkim-signature":
        signers = (_SIGNER.search(signature, 0, 2000) for signature in values[:3])
        return " ".join(domains.registered(signer[1]) for signer in signers if signer)[:MAX_FIELD]
    # MTAs refold fields, and Sendmail respaces lists of addresses.
    return " ".join(values[0][:2000].replace(",", ", ").split())[:MAX_FIELD]


def vouched_domains(header: dict[str, list[str]], authserv_ids: Collection[str]) -> tuple[str, ...]:
    """The domains that pass DKIM or DMARC in an Authentication-Results field of one of these servers."""
    ours = {one.lower() for one in authserv_ids}
    reports = [one for name in header if name.lower() == "authentication-results" for one in header[name]]
    vouched: set[str] = set()
    for report in reports[:10]:
        server, *results = _COMMENT.sub(" ", report[:2000].lower()).split(";")
        if ours.intersection(server.split()[:1]):
            vouched.update(passed[1] for result in results if (passed := _PASS.match(result)))
    return tuple(sorted(vouched))
