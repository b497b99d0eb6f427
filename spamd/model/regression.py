"""An online logistic regression on some of the features, which two members are."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import regression
from spamd.labels import Source
from spamd.mail.features import Features, Starts
from spamd.model.member import Calibrated, Layout
from spamd.model.recent import Recent

#: AdaGrad's rate, and what is added to its sum of squares. Accuracy is flat over a factor of ten of either.
RATE, DAMPING = 0.3, 5e-6
#: It learns as if it had been this much less sure, in log-odds, so that near misses teach it too.
MARGIN = 1.0
#: A smaller error is not worth the time that learning from it takes.
MIN_ERROR = 0.005
_FOLDS = regression.WIDTH - 1


def layouts(slots: int) -> tuple[Layout, Layout]:
    """For scoring and for learning. `slots` is a power of two."""
    return [("weights", "<f4", slots)], [("folds", "<f4", (slots, regression.WIDTH))]


class Regression(Calibrated):
    @staticmethod
    @abstractmethod
    def bounds(starts: Starts) -> tuple[int, int, int]:
        """Where the features start by which a mail is familiar, and where its two groups of features end."""

    def assess(self, features: Features) -> tuple[float, float]:
        return regression.log_odds(self.tables["weights"], features.hashes, *self.bounds(features.starts))

    def held_out(self, lesson: Recent) -> tuple[float, float]:
        bounds = self.bounds(lesson.starts)
        return regression.held_out(self.tables["folds"], lesson.hashes, *bounds, lesson.seed % _FOLDS)

    def study(self, lesson: Recent) -> None:
        if lesson.source is Source.SENT:  # It has no header.
            return
        _, middle, end = self.bounds(lesson.starts)
        regression.step(
            self.tables["folds"],
            self.tables["weights"],
            lesson.hashes,
            middle,
            end,
            lesson.spam,
            lesson.weight,
            lesson.seed % _FOLDS,
            RATE,
            DAMPING,
            MARGIN,
            MIN_ERROR,
        )

    replay = study

    def credit(self, features: Features, factor: float, into: NDArray[np.float32]) -> None:
        _, middle, end = self.bounds(features.starts)
        regression.credit(self.tables["weights"], features.hashes, middle, end, factor, into)
