"""What decides before the score does: GTUBE, the postmaster's entries, and the recipient's own moves."""

from spamd.config import Settings
from spamd.config.feedback import Policy
from spamd.filter import lists
from spamd.filter.decision import Decision, action
from spamd.filter.envelope import Envelope
from spamd.filter.exemptions import may_refuse, may_reject
from spamd.filter.knowledge import Knowledge
from spamd.labels import DecidedBy, Verdict
from spamd.mail.parse import Mail
from spamd.model.sender_checks import has_good_standing


def by_rule(
    mail: Mail, envelope: Envelope, settings: Settings, knowledge: Knowledge
) -> tuple[Decision | None, str]:
    """The decision, if a rule gives one, and that rule in words."""
    usual_network = has_good_standing(mail.delivery)
    entry = (
        None
        if envelope.outgoing
        else lists.match(knowledge.lists, mail, envelope, settings.exempt, usual_network)
    )
    if mail.gtube:
        allowed = entry and entry.verdict is Verdict.ALLOWED
        reject = not allowed and may_reject(1.0, envelope, settings)
        return _decision(Verdict.SPAM, DecidedBy.GTUBE, settings, reject), ""
    if entry:
        reject = entry.entry.reject and may_refuse(envelope, settings)
        return _decision(entry.verdict, entry.decided_by, settings, reject), entry.rule
    if envelope.outgoing or settings.feedback.policy is Policy.NONE:
        return None, ""
    if preferred := knowledge.preferences.match(mail, envelope.recipients):
        return _decision(preferred.verdict, DecidedBy.PREFERENCE, settings), preferred.rule
    return None, ""


def _decision(verdict: Verdict, decided_by: DecidedBy, settings: Settings, reject: bool = False) -> Decision:
    score = float(verdict is Verdict.SPAM)
    return Decision(verdict, action(settings, reject), settings.thresholds.spam, score, score, (), decided_by)
