"""Turns a score into a verdict."""

from spamd.config.model import Thresholds
from spamd.labels import Category
from spamd.model.scorer import Score


def categorise(score: Score, thresholds: Thresholds) -> Category:
    if not score.trained:
        return Category.UNTRAINED
    if score.value >= thresholds.spam:
        return Category.SPAM
    return Category.UNSURE if score.value >= thresholds.unsure else Category.HAM
