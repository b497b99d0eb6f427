"""What a score decides, where no list entry or preference has."""

from typing import NamedTuple

from spamd.config import Settings
from spamd.config.model import Kind
from spamd.labels import DecidedBy, Verdict
from spamd.mail.features import Features
from spamd.model.member import Score, sigmoid
from spamd.model.members.impersonation import Impersonation
from spamd.model.members.senders import Senders
from spamd.model.scorer import Scorer
from spamd.model.sender_checks import PROOFS
from spamd.model.verdict import verdict_of

_PROOFS = {check.value for check in PROOFS}


class Ruling(NamedTuple):
    verdict: Verdict
    value: float
    decided_by: DecidedBy


def by_score(score: Score, features: Features, scorer: Scorer, settings: Settings) -> Ruling:
    thresholds, verdict = settings.thresholds, verdict_of(score, settings.thresholds)
    ruling = Ruling(verdict, score.value, DecidedBy.SCORE if score.rejectable else DecidedBy.CORRECTION)
    if not (features.delivery and features.delivery.checks):
        return ruling
    if score.trained and settings.model.kind is Kind.BLEND:
        needed_checks = verdict is Verdict.SPAM and without_checks(score, settings) < thresholds.spam
        return ruling._replace(decided_by=DecidedBy.SENDER_CHECKS) if needed_checks else ruling
    if verdict is not Verdict.SPAM and is_proven(features):
        alone = sigmoid(max(scorer.members[one.name].log_odds(features) for one in (Senders, Impersonation)))
        if alone >= thresholds.spam:
            return Ruling(Verdict.SPAM, alone, DecidedBy.SENDER_CHECKS)
    return ruling


def is_proven(features: Features) -> bool:
    """Whether a check found something that is spam by itself."""
    return bool(features.delivery and not _PROOFS.isdisjoint(features.delivery.checks))


def without_checks(score: Score, settings: Settings) -> float:
    """The score that the message itself gets."""
    if settings.model.kind is not Kind.BLEND:
        return score.value
    return sigmoid(score.log_odds - score.shares[Senders.name] - score.shares[Impersonation.name])
