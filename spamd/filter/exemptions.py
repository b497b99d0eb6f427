"""Which mail may never be rejected."""

from spamd.config import Settings
from spamd.filter.envelope import Envelope
from spamd.filter.lists import is_exempt_recipient
from spamd.mail.addresses import mailbox

_ALWAYS_REACHABLE = ("postmaster", "abuse")


def may_reject(score: float, envelope: Envelope, settings: Settings) -> bool:
    threshold = settings.thresholds.reject
    return threshold is not None and score >= threshold and may_refuse(envelope, settings)


def may_refuse(envelope: Envelope, settings: Settings) -> bool:
    """A reject is for every recipient, so one who must get all mail forbids it."""
    return envelope.may_reject and not any(
        mailbox(to)[0] in _ALWAYS_REACHABLE or is_exempt_recipient(to, settings.exempt)
        for to in envelope.recipients
    )
