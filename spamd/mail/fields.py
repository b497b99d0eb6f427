"""Picks the header fields that the sender wrote, in a form that delivery does not change.

Fields are chosen by a list of names to keep. No list of names to drop could know every header that a
site's MTA, filters and mailboxes add, and one that got through would teach the model the delivery path.
"""

import re
from collections.abc import Collection

from spamd.mail import domains

MAX_FIELD = 300

_KEPT = frozenset(
    """
    from to cc reply-to sender subject message-id in-reply-to references mime-version content-type
    content-transfer-encoding content-disposition content-language content-class accept-language
    organization user-agent x-mailer x-mimeole x-priority x-msmail-priority importance priority
    thread-index thread-topic precedence errors-to auto-submitted feedback-id x-feedback-id
    list-id list-unsubscribe list-unsubscribe-post list-help list-post mailing-list mail-followup-to
    x-mailman-version x-beenthere x-accept-language x-sender x-report-abuse x-complaints-to
    dkim-signature domainkey-signature
    """.split()  # noqa: SIM905
)
# What Sendmail and Postfix make up for a message that came without one.
_MTA_MESSAGE_ID = re.compile(r"<(?:\d{12}\.\w{8,15}|\d{14}\.[0-9A-Za-z]{6,20})@")
_SIGNER = re.compile(r"(?:^|;)\s*d\s*=\s*([\w.-]{1,253})")
_COMMENT = re.compile(r'\([^()]*\)|"[^"]*"')
_PASS = re.compile(r"\s*(?:dkim|dmarc)\s*=\s*pass\b.*?\sheader\.(?:d|from)\s*=\s*([\w.-]+)", re.DOTALL)


def senders_fields(fields: dict[str, list[str]]) -> dict[str, str]:
    """The first value of each kept field, in the sender's order, under its name in lower case."""
    kept: dict[str, str] = {}
    for name, values in fields.items():
        name = name.lower()
        if name in _KEPT and name not in kept:
            if name.endswith("-signature"):
                kept[name] = " ".join(map(_signer, values[:4]))
            else:
                kept[name] = " ".join(values[0][: 4 * MAX_FIELD].split())[:MAX_FIELD]
    if _MTA_MESSAGE_ID.match(kept.get("message-id", "")):
        del kept["message-id"]
    return kept


def _signer(signature: str) -> str:
    signer = _SIGNER.search(signature[:2000])
    return domains.registered(signer[1]) if signer else ""


def vouched_domains(fields: dict[str, list[str]], authserv_ids: Collection[str]) -> tuple[str, ...]:
    """The domains that pass DKIM or DMARC in an Authentication-Results field of one of these servers."""
    ours = {one.lower() for one in authserv_ids}
    reports = [one for name in fields if name.lower() == "authentication-results" for one in fields[name]]
    vouched: set[str] = set()
    for report in reports[:10]:
        server, *results = _COMMENT.sub(" ", report[:2000].lower()).split(";")
        if ours.intersection(server.split()[:1]):
            vouched.update(passed[1] for result in results if (passed := _PASS.match(result)))
    return tuple(sorted(vouched))
