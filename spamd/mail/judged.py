"""Decides what of a delivery report is scored: the mail that it returns, and whatever else it says.

Anyone can build a report. So its own text is passed over only if it is in the words of mail systems, with
no document and no link but those that a server's reply spells out.
"""

import re

from msgspec.structs import replace

from spamd.mail.parse import Mail

#: Distinct words beyond the vocabulary. A server's reason fits in this many, and a pitch does not.
_MAX_OTHER_WORDS, _MAX_BESIDE_LINKS = 30, 20
#: A returned text that is shorter, and has no link or attachment, cannot be told good or bad.
_MIN_RETURNED = 50
# Addresses, hosts and codes are no words. In a script without spaces, a word is about three characters.
_WORD = re.compile(r"[\u3040-\u9fff]{1,3}|(?<![^\s(\"])[^\W\d_]{3,}(?=[.,:;!?)\"]*(?:\s|$))")
_MAIL_SYSTEM = re.compile(r"(?:mailer-daemon|post_?master)(?:@|$)")
_STATUS_CODE = re.compile(r"\b[45](?:\d\d\b|\.\d{1,3}\.\d{1,3}\b)")
#: Parts of a report, its icons, and attachments whose text is read with its own.
_REPORTS_OWN = ("message/", "text/plain", "text/rfc822-headers", "image/png", "application/ms-tnef")
_VOCABULARY = frozenset(
    """
    able abuse accept accepted access account action additional address addresses administrator
    administrators after afraid again agent all allowed already also and another any are arrival assistance
    attached attempt attempted attempts authentication automatically available bad because been before being
    below blocked body bounce but can cannot check client closed code command configuration connect connected
    connection contact content continue copy could created daemon data date day days deferred delay delayed
    delete deliver delivered delivering delivery denied destination details diagnostic did disabled dkim
    dmarc dns does domain due during email end error errors exceeded exist expired fail failed failure fatal
    few fields final follow following follows for found from full further generated give given had has have
    header headers help here host hour hours ignore include included inform information internal invalid its
    large last later limit line list local log lookup mail mailbox mailer may message messages minutes more
    name need not notice notification notify occurred off one only original our out over own part permanent
    permanently please policy possible postmaster problem problems program queue quota rcpt reach reason
    reasons received recipient recipients refused rejected relay relaying remote reply report reporting
    request requested resend response retried retry return returned returning said see send sender sending
    sent server servers service session should size smtp software some sorry space spam spf status still
    subject such system taken talking technical temporarily temporary text than that the their there these
    this time timed too transcript tried try trying unable unavailable undeliverable undelivered unknown
    until user valid verify via virus warning was were when which while will with within work yet you your
    gmt utc mon tue wed thu fri sat sun jan feb mar apr jun jul aug sep oct nov dec
    """.split()  # noqa: SIM905
)


def judged(mail: Mail) -> Mail | None:
    """What to score in place of this mail. None for a report that holds nothing to tell good from bad by."""
    if not (mail.report or _MAIL_SYSTEM.match(mail.sender)):
        return mail
    returned = mail.returned
    if returned and len(returned.text) < _MIN_RETURNED and not (returned.links or returned.attachments):
        returned = None
    if _is_boilerplate(mail):
        return returned
    if not returned:
        return mail
    return replace(
        mail,
        text=f"{mail.text} {returned.subject} {returned.text}",
        links=mail.links + returned.links,
        attachments=mail.attachments + returned.attachments,
    )


def _is_boilerplate(mail: Mail) -> bool:
    words = set(_WORD.findall(f"{mail.subject} {mail.text}".lower()))
    others = words - _VOCABULARY
    if len(others) > max(len(words) / 2, 5):
        return False
    has_files = not all(one.startswith(_REPORTS_OWN) for one in mail.attachments)
    if not mail.links:
        return len(others) <= _MAX_OTHER_WORDS and not has_files
    is_quoted = _STATUS_CODE.search(mail.text) and all(link in mail.text for link in mail.links)
    return bool(is_quoted) and len(others) <= _MAX_BESIDE_LINKS and not (has_files or mail.deceptive_links)
