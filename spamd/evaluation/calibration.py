"""Choose the threshold that loses a given share of ham, and say how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.evaluation import folds
from spamd.evaluation.measures import Scores
from spamd.evaluation.protocol import Progress
from spamd.labels import Label, Source
from spamd.store.ledger import Lesson

FOLDS = 5
Z_95 = 1.96
#: However clean the lessons, mail that the model takes for ham should not be filed as spam.
LOWEST_THRESHOLD = 0.5


@dataclass(frozen=True)
class Estimate:
    """A share, with Wilson's 95% interval round it."""

    errors: int
    of: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    ham_lost: Estimate
    spam_missed: Estimate


@dataclass(frozen=True)
class Calibration:
    proposed: OperatingPoint
    current: OperatingPoint
    #: With fewer ham lessons than this, the proposal cannot vouch for the share that was asked for.
    ham_needed: int


def estimate(errors: int, of: int) -> Estimate:
    middle = (errors + Z_95**2 / 2) / (of + Z_95**2)
    reach = Z_95 * math.sqrt(errors * (of - errors) / of + Z_95**2 / 4) / (of + Z_95**2)
    return Estimate(errors, of, errors / of, max(0.0, middle - reach), min(1.0, middle + reach))


def outcome(threshold: float, ham: Scores, spam: Scores) -> OperatingPoint:
    lost, missed = int(np.sum(ham >= threshold)), int(np.sum(spam < threshold))
    return OperatingPoint(threshold, estimate(lost, len(ham)), estimate(missed, len(spam)))


def held_out_scores(
    lessons: Sequence[Lesson], settings: Settings, progress: Progress
) -> tuple[Scores, Scores]:
    """Of the ham and of the spam, in rising order, each by a model that had not learned it."""
    scores = folds.out_of_sample(lessons, folds.in_runs(lessons, FOLDS), settings.model.kind, progress)
    # Sent mail has no header, so it scores unlike any ham that arrives.
    arrived = [
        (one.label, at.value)
        for one, at in zip(lessons, scores, strict=True)
        if one.source is not Source.SENT
    ]
    ham, spam = (
        np.sort([at for label, at in arrived if label is wanted]) for wanted in (Label.HAM, Label.SPAM)
    )
    if not len(ham):
        raise SpamdError(f"every ham lesson is sent mail: add ham that arrived, with `{COMMAND} learn`")
    return ham, spam


def calibrate(
    lessons: Sequence[Lesson], settings: Settings, ham_lost: float, progress: Progress
) -> Calibration:
    ham, spam = held_out_scores(lessons, settings, progress)
    return Calibration(
        proposed=outcome(propose(ham_lost, ham), ham, spam),
        current=outcome(settings.thresholds.spam, ham, spam),
        ham_needed=ham_needed(ham_lost),
    )


def ham_needed(ham_lost: float) -> int:
    """New ham outscores the highest of n with chance 1/(n + 1), so fewer cannot vouch for this share."""
    return math.ceil(round(1 / ham_lost, 6)) - 1


def propose(ham_lost: float, ham: Scores) -> float:
    """The lowest threshold that is expected to lose at most this share of new ham.

    With less ham than that needs, it is the lowest that loses none of it.
    """
    rank = max(1, int(round(ham_lost * (len(ham) + 1), 6)))
    highest_kept = float(ham[-min(rank, len(ham))])
    if highest_kept >= 1:
        raise SpamdError(
            "no threshold can keep to so small a share, because too many ham lessons score 1: "
            f"look for wrong labels with `{COMMAND} lessons suspects`"
        )
    return max(LOWEST_THRESHOLD, _just_above(highest_kept))


def _just_above(score: float) -> float:
    """Round up, keeping two significant digits of the distance to 1, where the scores crowd."""
    digits = next(n for n in count(2) if (1 - score) * 10**n >= 10)
    return max(round((math.floor(score * 10**digits) + 1) / 10**digits, digits), math.nextafter(score, 1))
