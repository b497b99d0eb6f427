"""An online logistic regression on some of the features, which three members are."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import regression
from spamd.labels import Source
from spamd.mail.features import Features, Starts
from spamd.model.member import Calibrated, Layout
from spamd.model.recent import Recent

#: AdaGrad's rate, and what is added to its sum of squares. A higher rate is worse on strangers' mail.
RATE, DAMPING = 0.4, 5e-6
#: It learns as if it had been this much less sure, in log-odds. Below 0, mistakes teach the most, so the many
#: easy lessons do not drown the few hard ones.
MARGIN = -1.0
#: A smaller error is not worth the time that learning from it takes.
MIN_ERROR = 0.005
_FOLDS = regression.WIDTH - 1


def layouts(slots: int) -> tuple[Layout, Layout]:
    """For scoring and for learning. `slots` is a power of two."""
    return [("weights", "<f4", slots)], [("folds", "<f4", (slots, regression.WIDTH))]


class Regression(Calibrated):
    @staticmethod
    @abstractmethod
    def bounds(starts: Starts) -> tuple[int, int, int, int]:
        """The start, middle and end of its two runs of features, and the first that shows familiarity."""

    @staticmethod
    def counted(first: float, second: float) -> tuple[float, float, float]:
        """Given the sums of the two runs: how many times each counts, and what is added."""
        return 1, 1, 0

    def assess(self, features: Features) -> tuple[float, float]:
        return self._total(
            *regression.sums(self.tables["weights"], features.hashes, *self.bounds(features.starts))
        )

    def held_out(self, lesson: Recent) -> tuple[float, float]:
        bounds, fold = self.bounds(lesson.starts), lesson.seed % _FOLDS
        return self._total(*regression.held_out(self.tables["folds"], lesson.hashes, *bounds, fold))

    def study(self, lesson: Recent) -> None:
        start, middle, end, _ = self.bounds(lesson.starts)
        if lesson.source is Source.SENT and start < lesson.starts.title:  # It has no header.
            return
        regression.step(
            self.tables["folds"],
            self.tables["weights"],
            lesson.hashes,
            start,
            middle,
            end,
            lesson.spam,
            lesson.weight,
            lesson.seed % _FOLDS,
            RATE * lesson.weight,  # AdaGrad would cancel a weight on the gradient alone.
            DAMPING,
            MARGIN,
            MIN_ERROR,
        )

    replay = study

    def credit(self, features: Features, factor: float, into: NDArray[np.float32]) -> None:
        weights, hashes, bounds = self.tables["weights"], features.hashes, self.bounds(features.starts)
        first, second, _ = self.counted(*regression.sums(weights, hashes, *bounds)[:2])
        regression.credit(weights, hashes, bounds[0], bounds[1], factor * first, into)
        regression.credit(weights, hashes, bounds[1], bounds[2], factor * second, into)

    def _total(self, first: float, second: float, familiar: float) -> tuple[float, float]:
        times_first, times_second, added = self.counted(first, second)
        return first * times_first + second * times_second + added, familiar
