"""Scores features against the model's tables, which it never changes."""

import math
from typing import Any, NamedTuple

import numpy as np

from spamd.config.model import Kind
from spamd.labels import Label
from spamd.mail.features import SLOTS, WORD_SLOTS, Features
from spamd.model import chi2

MIN_LESSONS = 20
MAX_CORRESPONDENTS = 1 << 17
LAYOUT = np.dtype(
    [
        ("lessons", "<i8", 2),
        ("correspondents", "<i8", MAX_CORRESPONDENTS),
        ("weights", "<f4", SLOTS),
        ("counts", "<u2", (WORD_SLOTS, 2)),
    ]
)


class Score(NamedTuple):
    value: float
    chi2: float
    logistic: float
    trained: bool
    rejectable: bool = True


class Scorer:
    SIZE = LAYOUT.itemsize

    def __init__(self, buffer: Any) -> None:
        tables = np.frombuffer(buffer, LAYOUT, 1)
        self.taught, self.weights, self.counts = (tables[n][0] for n in ("lessons", "weights", "counts"))

    @property
    def lessons(self) -> dict[Label, int]:
        ham, spam = self.taught.tolist()
        return {Label.SPAM: spam, Label.HAM: ham}

    def score(self, features: Features, kind: Kind) -> Score:
        ham, spam = self.taught.tolist()
        bayes = chi2.log_odds(self.counts.take(features.slots[: features.edges[3]], 0), ham, spam)
        logistic = float((self.weights.take(features.slots) * scales(features)).sum())
        blend = logistic + 0.2 * max(-10, min(10, bayes)) + 1.2
        value = squash(bayes if kind is Kind.CHI2 else blend)
        return Score(value, squash(bayes), squash(logistic), min(ham, spam) >= MIN_LESSONS)


def scales(features: Features) -> Any:
    sizes = np.diff(features.edges)
    return (1 / np.sqrt(sizes + 10, dtype=np.float32)).repeat(sizes)


def squash(log_odds: float) -> float:
    return 1 / (1 + math.exp(-30 * math.tanh(log_odds / 30)))
