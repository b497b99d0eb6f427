"""The figures by which filters are compared. All are shares of 1, and lower is better.

A figure that needs a class which the scores lack is NaN.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamd.evaluation.protocol import Scored
from spamd.labels import Label

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Measures:
    ham: int
    spam: int
    ham_lost: float
    spam_missed: float
    roc_area_above: float
    missed_at_1_percent: float
    missed_at_01_percent: float


def summarise(scored: Sequence[Scored]) -> Measures:
    ham, spam = scores_of(scored, Label.HAM), scores_of(scored, Label.SPAM)
    return Measures(
        ham=len(ham),
        spam=len(spam),
        ham_lost=share(sum(one.spam for one in scored if one.label is Label.HAM), len(ham)),
        spam_missed=share(sum(not one.spam for one in scored if one.label is Label.SPAM), len(spam)),
        roc_area_above=roc_area_above(ham, spam),
        missed_at_1_percent=missed_when_losing(0.01, ham, spam),
        missed_at_01_percent=missed_when_losing(0.001, ham, spam),
    )


def scores_of(scored: Sequence[Scored], label: Label) -> Scores:
    """One class's scores, in rising order, as the functions below expect them."""
    return np.sort(np.array([one.score for one in scored if one.label is label], np.float64))


def roc_area_above(ham: Scores, spam: Scores) -> float:
    """1-ROCA: the chance that a ham outscores a spam, a tie counting half."""
    below = (np.searchsorted(ham, spam, "left") + np.searchsorted(ham, spam, "right")) / 2
    return share(float((len(ham) - below).sum()), len(ham) * len(spam))


def missed_when_losing(ham_lost: float, ham: Scores, spam: Scores) -> float:
    if not len(ham):
        return math.nan
    highest_kept = ham[-1 - int(len(ham) * ham_lost)]
    return share(int(np.searchsorted(spam, highest_kept, "right")), len(spam))


def share(part: float, whole: int) -> float:
    return part / whole if whole else math.nan


def percent(fraction: float, digits: int = 2) -> str:
    return "n/a" if math.isnan(fraction) else f"{fraction:.{digits}%}"
