"""The chi-squared naive Bayes of SpamBayes: Robinson's word probabilities, combined by Fisher's method.

It reads the single words and traits. Evidence that points both ways gives a score near 0.5.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spamd.kernels import bayes
from spamd.labels import Source
from spamd.mail.features import Features
from spamd.model.member import Labelled, Layout, Member, Role, logit


class Chi2(Member):
    name = "chi2"
    role = Role.SHOWN
    # For ham and for spam: the lessons that the counts stand for, and how many of them had each word.
    layout: ClassVar[Layout] = [("counted", "<i8", (2,)), ("counts", "<u2", (1 << 19, 2))]

    def probability(self, features: Features, into: NDArray[np.float32] | None = None) -> float:
        """`into` gets the log-odds of each word that counts."""
        hams, spams = self.tables["counted"].tolist()
        ratio = max(spams, 1) / max(hams, 1)
        words = features.hashes[: features.starts.opening]
        return bayes.chi_squared(self.tables["counts"], words, features.starts.traits, ratio, into)

    def log_odds(self, features: Features) -> float:
        return logit(self.probability(features))

    def learn(self, lesson: Labelled) -> None:
        self.count(lesson.features, lesson.spam, lesson.source)

    def count(self, features: Features, spam: bool, source: Source) -> None:
        counts, counted, side = self.tables["counts"], self.tables["counted"], int(spam)
        if counted[side] == 0xFFFF:
            counts[:, side] >>= 1
            counted[side] >>= 1
        start = features.starts.title if source is Source.SENT else features.starts.traits
        bayes.count_words(counts, features.hashes, start, side)
        counted[side] += 1
