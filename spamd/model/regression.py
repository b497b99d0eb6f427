"""An online logistic regression on some of the features, which three members are."""

from abc import abstractmethod

from spamd.kernels import regression
from spamd.labels import Source
from spamd.mail.features import Features, Starts
from spamd.model.member import Calibrated, Layout, Tables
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
    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self._weights = regression.Weights(tables["weights"])
        if "folds" in tables:
            self._folds = regression.Folds(
                tables["folds"], tables["weights"], RATE, DAMPING, MARGIN, MIN_ERROR
            )

    @staticmethod
    @abstractmethod
    def bounds(starts: Starts) -> tuple[int, int, int, int]:
        """The start, middle and end of its two runs of features, and the first that shows familiarity."""

    @staticmethod
    def counted(first: float, second: float) -> tuple[float, float, float]:
        """Given the sums of the two runs: how many times each counts, and what is added."""
        return 1, 1, 0

    def assess(self, features: Features) -> tuple[float, float]:
        return self._total(*self._weights.sums(features.hashes, self.bounds(features.starts)))

    def held_out(self, lesson: Recent) -> tuple[float, float]:
        return self._total(
            *self._folds.held_out(lesson.hashes, self.bounds(lesson.starts), lesson.seed % _FOLDS)
        )

    def study(self, lesson: Recent) -> None:
        bounds = self.bounds(lesson.starts)
        if lesson.source is not Source.SENT or bounds[0] < lesson.starts.author:  # Sent mail has no header.
            self._folds.step(lesson.hashes, bounds, lesson.spam, lesson.weight, lesson.seed % _FOLDS)

    replay = study

    def credit(self, features: Features, factor: float, into: bytearray) -> None:
        hashes, bounds = features.hashes, self.bounds(features.starts)
        first, second, _ = self.counted(*self._weights.sums(hashes, bounds)[:2])
        self._weights.credit(hashes, bounds[0], bounds[1], factor * first, into)
        self._weights.credit(hashes, bounds[1], bounds[2], factor * second, into)

    def _total(self, first: float, second: float, familiar: float) -> tuple[float, float]:
        times_first, times_second, added = self.counted(first, second)
        return first * times_first + second * times_second + added, familiar
