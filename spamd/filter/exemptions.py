"""Which mail `[exempt]` lets in, and which mail may never be rejected."""

from collections.abc import Iterable

from spamd.config import Settings
from spamd.config.site import Exempt
from spamd.filter.envelope import Envelope
from spamd.mail.parse import Mail

_ALWAYS_REACHABLE = ("postmaster", "abuse")


def is_exempt(mail: Mail, envelope: Envelope, exempt: Exempt) -> bool:
    if envelope.client and any(network.holds(envelope.client) for network in exempt.networks):
        return True
    if exempt.senders and _listed(mail.sender, exempt.senders):
        domain = "." + mail.sender.rpartition("@")[2]
        if any(domain.endswith(f".{vouched}") for vouched in mail.vouched):
            return True
    wanted = exempt.recipients
    return bool(wanted and envelope.recipients) and all(_listed(to, wanted) for to in envelope.recipients)


def may_reject(score: float, envelope: Envelope, settings: Settings) -> bool:
    """A reject is for every recipient, so one who must get all mail forbids it."""
    threshold = settings.thresholds.reject
    if threshold is None or score < threshold or not envelope.may_reject:
        return False
    return not any(
        _mailbox(to)[0] in _ALWAYS_REACHABLE or _listed(to, settings.exempt.recipients)
        for to in envelope.recipients
    )


def _listed(address: str, entries: Iterable[str]) -> bool:
    user, domain = _mailbox(address)
    names = (address.strip("<>").lower(), f"{user}@{domain}", f"@{domain}", domain)
    return any(entry.lower() in names for entry in entries)


def _mailbox(address: str) -> tuple[str, str]:
    """Return the user, without any +detail, and the domain."""
    user, _, domain = address.strip("<>").lower().partition("@")
    return user.strip('"').partition("+")[0], domain
