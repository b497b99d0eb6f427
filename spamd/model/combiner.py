"""Adds up the calibrated members, on a scale that the site's own lessons set.

Each recent lesson is scored as if it had not been learned. Those scores say where each member is undecided,
how familiar mail usually is to it, and where in the sum the default threshold belongs.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.labels import Source
from spamd.mail.features import Features
from spamd.model.member import Calibrated, Layout, Tables
from spamd.model.recent import Recent, RecentLessons

Floats = NDArray[np.float64]

#: The log-odds of the default `spam` threshold.
THRESHOLD = math.log(9)
#: A site is half way from new to mature when the rarer class has recent lessons from this many senders.
#: With two thirds of them it is still new, and with half as many again it is mature.
HALF_MATURE = 110
#: The log-odds from where the lessons of both classes would err alike to the threshold, at a new site and at
#: a mature one. A new site's lessons show few of the kinds of spam. A mature one catches spam cheaply.
CAUTION = (-0.55, 0.9)
#: The log-odds between the mean ham and the mean spam. A tenth of it is `unsure`.
SPREAD = 24.0
#: Errors are counted with this blur, in log-odds, so that the threshold does not rest on one lesson.
BLUR = 1.0
#: A lesson that is wrong by more than this, in log-odds, is more likely mislabelled, and is not counted.
MISLABELLED = 6.0
#: Where the classes lie far apart, the threshold goes up to the edge of spam: mail like neither is let in.
ALWAYS_MISSED = 0.006
#: A member counts half for a mail that is a ninth less familiar to it than usual.
UNFAMILIARITY = 6
#: With this many lessons of the rarer class, the calibration is half believed.
FEW = 12
#: What the sum is multiplied by until then.
FIRST_SLOPE = 1.5


def layout(members: int) -> Layout:
    # The baseline, and whether there is one yet. Then for each member: its weight times the slope, where it
    # is undecided, and its usual familiarity.
    return [("scale", "<f8", (2,)), ("members", "<f8", (members, 3))]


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
        if features.bare_report:
            return {}, [0.0] * len(self.members)
        baseline, is_calibrated = self.tables["scale"].tolist()
        shares, factors = {"baseline": baseline}, []
        for member, (factor, centre, usual) in zip(
            self.members, self.tables["members"].tolist(), strict=True
        ):
            log_odds, familiar = member.assess(features)
            factor = factor if is_calibrated else FIRST_SLOPE * member.weights[0]
            if familiar < usual:
                factor *= (familiar / usual) ** UNFAMILIARITY
            shares[member.name] = factor * (log_odds - centre)
            factors.append(factor)
        return shares, factors

    def calibrate(self, recent: RecentLessons) -> None:
        # Sent mail has no header, so it scores unlike any that arrives.
        arrived = [[one for one in side if one.source is not Source.SENT] for side in recent.lessons]
        if not (fewest := min(map(len, arrived))):
            return
        ham, spam = map(self._held_out, arrived)
        senders = min(ham.senders, spam.senders)
        maturity = 1 / (1 + (HALF_MATURE / senders) ** 6)
        age = 1 - maturity, maturity
        weights = np.array([one.weights for one in self.members]) @ age
        weights *= [one.relevance(*arrived) for one in self.members]
        centres, usual = np.mean([np.average(side.assessed, 0, side.weights) for side in (ham, spam)], 0).T
        hams, spams = (_trusted(side.assessed, centres, usual) @ weights for side in (ham, spam))
        # Members that cannot tell the classes apart are not made to look sure.
        slope = SPREAD / max(float(spams @ spam.weights - hams @ ham.weights), SPREAD / 2)
        threshold = _balance(hams * slope, ham.weights, spams * slope, spam.weights) + np.dot(CAUTION, age)
        belief = fewest**2 / (fewest**2 + FEW**2)
        self.tables["scale"][:] = belief * (THRESHOLD - threshold), True
        factors = weights * (belief * slope + (1 - belief) * FIRST_SLOPE)
        self.tables["members"][:] = np.c_[factors, belief * centres, belief * usual]

    def _held_out(self, lessons: Sequence[Recent]) -> _HeldOut:
        """Each sender counts once, so that a busy list does not stand for all good mail."""
        assessed = [number for one in lessons for member in self.members for number in member.held_out(one)]
        mails = Counter(one.correspondent for one in lessons)
        weights = np.array([1 / mails[one.correspondent] for one in lessons])
        return _HeldOut(np.reshape(assessed, (len(lessons), -1, 2)), weights / weights.sum(), len(mails))


def _trusted(assessed: Floats, centres: Floats, usual: Floats) -> Floats:
    trust = np.minimum(1, (assessed[:, :, 1] + 1e-9) / (usual + 1e-9)) ** UNFAMILIARITY
    trusted: Floats = trust * (assessed[:, :, 0] - centres)
    return trusted


def _balance(hams: Floats, ham_weights: Floats, spams: Floats, spam_weights: Floats) -> float:
    """Where the share of ham above is that of spam below."""
    tried = np.linspace(-SPREAD / 2, SPREAD / 2, 41)
    lost = _step(hams - tried[:, None]) @ (ham_weights * _step(MISLABELLED - hams))
    missed = _step(tried[:, None] - spams) @ (spam_weights * _step(MISLABELLED + spams))
    return float(np.interp(0, missed - lost - ALWAYS_MISSED, tried))


def _step(log_odds: Floats) -> Floats:
    """From 0 to 1 as they pass 0."""
    step: Floats = (1 + np.tanh(log_odds / (2 * BLUR))) / 2
    return step
