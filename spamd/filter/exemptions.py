"""Which mail may never be rejected."""

from spamd.config import Settings
from spamd.config.site import Exempt
from spamd.filter.envelope import Envelope
from spamd.filter.lists import NO_LISTS, is_exempt_recipient, match
from spamd.mail.addresses import mailbox
from spamd.mail.parse import Mail

_ALWAYS_REACHABLE = ("postmaster", "abuse")


def is_exempt(mail: Mail, envelope: Envelope, exempt: Exempt) -> bool:
    return match(NO_LISTS, mail, envelope, exempt) is not None


def may_reject(score: float, envelope: Envelope, settings: Settings) -> bool:
    threshold = settings.thresholds.reject
    return threshold is not None and score >= threshold and may_refuse(envelope, settings)


def may_refuse(envelope: Envelope, settings: Settings) -> bool:
    """A reject is for every recipient, so one who must get all mail forbids it."""
    return envelope.may_reject and not any(
        mailbox(to)[0] in _ALWAYS_REACHABLE or is_exempt_recipient(to, settings.exempt)
        for to in envelope.recipients
    )
