"""What a score decides, where no list entry or preference has."""

from spamd.config import Settings
from spamd.config.model import Kind
from spamd.filter.decision import Decision, action
from spamd.filter.envelope import Envelope
from spamd.filter.exemptions import may_reject
from spamd.labels import DecidedBy, Verdict
from spamd.mail.delivery import Delivery
from spamd.mail.features import Features
from spamd.model.member import Score, sigmoid
from spamd.model.members.impersonation import Impersonation
from spamd.model.members.senders import Senders
from spamd.model.scorer import Scorer
from spamd.model.sender_checks import PROOFS
from spamd.model.verdict import verdict_of

_CHECKS = (Senders, Impersonation)


def by_score(
    score: Score, features: Features, envelope: Envelope, scorer: Scorer, settings: Settings
) -> Decision:
    """Mail is rejected only if it is spam by its own content, with no correction or check to thank."""
    verdict, value, required = verdict_of(score, settings.thresholds), score.value, settings.thresholds.spam
    decided_by = DecidedBy.SCORE if score.rejectable else DecidedBy.CORRECTION
    if features.delivery and features.delivery.checks:
        if score.trained and settings.model.kind is Kind.BLEND:
            if verdict is Verdict.SPAM and without_checks(score, settings) < required:
                decided_by = DecidedBy.SENDER_CHECKS
        elif verdict is not Verdict.SPAM and is_proven(features.delivery):
            alone = sigmoid(max(scorer.members[one.name].log_odds(features) for one in _CHECKS))
            if alone >= required:
                verdict, value, decided_by = Verdict.SPAM, alone, DecidedBy.SENDER_CHECKS
    reject = (
        verdict is Verdict.SPAM and decided_by is DecidedBy.SCORE and may_reject(value, envelope, settings)
    )
    return Decision(verdict, action(settings, reject), required, value, score.chi2, (), decided_by)


def is_proven(delivery: Delivery | None) -> bool:
    """Whether a check found something that is spam by itself."""
    return bool(delivery and not PROOFS.isdisjoint(delivery.checks))


def without_checks(score: Score, settings: Settings) -> float:
    """The score that the message itself gets."""
    if settings.model.kind is not Kind.BLEND:
        return score.value
    return sigmoid(score.log_odds - sum(score.shares[one.name] for one in _CHECKS))
