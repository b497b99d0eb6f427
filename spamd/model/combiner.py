"""Adds up the calibrated members, on a scale that the site's own lessons set.

Each recent lesson is scored as if it had not been learned. Those scores say where each member is undecided,
how familiar mail usually is to it, and where in the sum the default threshold belongs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.labels import CORRECTIONS, Source
from spamd.mail.features import Features
from spamd.model.member import Calibrated, Layout, Tables
from spamd.model.recent import Recent, RecentLessons

Floats = NDArray[np.float64]

#: The log-odds of the default `spam` threshold.
THRESHOLD = math.log(9)
#: The threshold starts where the lessons of both classes would err alike. It rises by up to this many
#: log-odds as there come to be enough senders to show the rare good mail that looks like spam.
CAUTION, HALF_CAUTION_SENDERS = 2.0, 200
#: The log-odds between the mean ham and the mean spam. A tenth of it is `unsure`.
SPREAD = 20.0
#: Errors are counted with this blur, in log-odds, so that the threshold does not rest on one lesson.
BLUR = 1.0
#: A member counts half for a mail that is a twelfth less familiar to it than usual.
UNFAMILIARITY = 8
#: With this many lessons of the rarer class, the calibration is half believed.
FEW = 8
#: What the sum is multiplied by until then.
FIRST_SLOPE = 0.3
#: Corrections are the hardest mail of their class, and no fair sample of it.
CORRECTION_WEIGHT = 0.3


def layout(members: int) -> Layout:
    return [("slope", "<f8", (1,)), ("baseline", "<f8", (1,)), ("usual", "<f8", (members, 2))]


class _HeldOut(NamedTuple):
    """The recent lessons of one class."""

    #: By lesson and member: the log-odds and the familiarity.
    assessed: Floats
    #: They add up to 1.
    weights: Floats
    senders: int


class Combiner:
    def __init__(self, tables: Tables, members: Sequence[Calibrated]) -> None:
        self.tables, self.members = tables, members

    def shares(self, features: Features) -> tuple[dict[str, float], list[float]]:
        """What each member adds to the log-odds, and what its own were multiplied by."""
        slope = self.tables["slope"].item() + FIRST_SLOPE
        shares, factors = {"baseline": self.tables["baseline"].item()}, []
        for member, (centre, usual) in zip(self.members, self.tables["usual"].tolist(), strict=True):
            log_odds, familiar = member.assess(features)
            factor = slope * ((familiar / usual) ** UNFAMILIARITY if familiar < usual else 1.0)
            shares[member.name] = factor * (log_odds - centre)
            factors.append(factor)
        return shares, factors

    def calibrate(self, recent: RecentLessons) -> None:
        # Sent mail has no header, so it scores unlike any that arrives.
        arrived = [[one for one in side if one.source is not Source.SENT] for side in recent.lessons]
        if not (fewest := min(map(len, arrived))):
            return
        ham, spam = map(self._held_out, arrived)
        means = [np.average(side.assessed, 0, side.weights) for side in (ham, spam)]
        usual = (means[0] + means[1]) / 2
        hams, spams = self._sums(ham, usual), self._sums(spam, usual)
        # Members that cannot tell the classes apart are not made to look sure.
        slope = SPREAD / max(float(spams @ spam.weights - hams @ ham.weights), SPREAD / 2)
        threshold = _balance(hams * slope, ham.weights, spams * slope, spam.weights)
        senders = min(ham.senders, spam.senders)
        threshold += CAUTION * senders / (senders + HALF_CAUTION_SENDERS)
        belief = fewest**2 / (fewest**2 + FEW**2)
        self.tables["slope"][0] = belief * (slope - FIRST_SLOPE)
        self.tables["baseline"][0] = belief * (THRESHOLD - threshold)
        self.tables["usual"][:] = belief * usual

    def _held_out(self, lessons: Sequence[Recent]) -> _HeldOut:
        """Each sender counts once, so that a busy list does not stand for all good mail."""
        assessed = [number for one in lessons for member in self.members for number in member.held_out(one)]
        _, sender, mails = np.unique(
            [one.correspondent for one in lessons], return_inverse=True, return_counts=True
        )
        weights = (
            np.array([CORRECTION_WEIGHT if one.source in CORRECTIONS else 1.0 for one in lessons])
            / mails[sender]
        )
        return _HeldOut(np.reshape(assessed, (len(lessons), -1, 2)), weights / weights.sum(), len(mails))

    def _sums(self, side: _HeldOut, usual: Floats) -> Floats:
        trust = np.minimum(1, (side.assessed[:, :, 1] + 1e-9) / (usual[:, 1] + 1e-9)) ** UNFAMILIARITY
        sums: Floats = (trust * (side.assessed[:, :, 0] - usual[:, 0])).sum(1)
        return sums


def _balance(hams: Floats, ham_weights: Floats, spams: Floats, spam_weights: Floats) -> float:
    """Where the share of ham above is that of spam below."""
    tried = np.linspace(-SPREAD / 2, SPREAD / 2, 41)
    lost = (1 + np.tanh((hams - tried[:, None]) / (2 * BLUR))) @ ham_weights
    missed = (1 + np.tanh((tried[:, None] - spams) / (2 * BLUR))) @ spam_weights
    return float(np.interp(0, missed - lost, tried))
