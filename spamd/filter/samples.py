"""Which mail is surely enough spam to be learned with nobody's word: by the sender checks, or a trap address.

Its sender chose its text, and could teach us the words of good mail. So a trained model has a veto.
"""

from msgspec.structs import replace

from spamd.config import Settings
from spamd.config.feedback import Policy
from spamd.config.typed import address_or_domain
from spamd.filter.decision import Decision
from spamd.filter.envelope import Envelope
from spamd.filter.verdicts import is_proven, without_checks
from spamd.labels import Verdict
from spamd.mail.addresses import bare
from spamd.mail.parse import Mail
from spamd.model.member import Score
from spamd.model.sender_checks import IMPERSONATION, Check, has_good_standing
from spamd.senders.authentication import Authentication, Result

#: The least that a trained model must score a sample by its content alone. Most missed spam gets the first.
#: A forgery needs more, since it is often a copy of good mail.
TRAPPED, FORGED = 0.2, 0.5
#: Where the From is someone else's, or is made to look so.
_FORGERIES = {*IMPERSONATION, Check.DMARC_REJECT, Check.DMARC_QUARANTINE}


def sample_of(
    mail: Mail,
    results: Authentication,
    envelope: Envelope,
    score: Score,
    decision: Decision,
    settings: Settings,
) -> Mail | None:
    """What to learn of this mail, if anything."""
    trapped = _is_for_traps(envelope, settings)
    if not (trapped or (decision.verdict is Verdict.SPAM and is_proven(mail.delivery))):
        return None
    if score.trained and without_checks(score, settings) < (TRAPPED if trapped else FORGED):
        return None
    feedback, checks = settings.feedback, mail.delivery.checks if mail.delivery else ()
    if feedback.policy is Policy.NONE or feedback.sampling is False or has_good_standing(mail.delivery):
        return None
    if _FORGERIES.isdisjoint(checks):
        return mail
    if "list-id" in mail.fields or results.arc is Result.PASS:  # An honest carrier that has no standing yet?
        return None
    return replace(
        mail, sender="", fields={name: text for name, text in mail.fields.items() if name != "from"}
    )


def _is_for_traps(envelope: Envelope, settings: Settings) -> bool:
    traps, recipients = settings.site.traps, envelope.recipients
    return bool(traps and recipients) and all(address_or_domain(bare(to)) in traps for to in recipients)
