"""Turns a score into a verdict."""

from spamd.config.model import Thresholds
from spamd.labels import Verdict
from spamd.model.scorer import Score


def verdict_of(score: Score, thresholds: Thresholds) -> Verdict:
    if not score.trained:
        return Verdict.UNTRAINED
    if score.value >= thresholds.spam:
        return Verdict.SPAM
    return Verdict.UNSURE if score.value >= thresholds.unsure else Verdict.HAM
