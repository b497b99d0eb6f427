"""The chi-squared naive Bayes of SpamBayes: Robinson's word probabilities, combined by Fisher's method.

It reads the single words and traits. Evidence that points both ways gives a score near 0.5.
"""

from typing import ClassVar

from spamd.kernels import chi2
from spamd.labels import Source
from spamd.mail.features import Features
from spamd.model.member import Labelled, Layout, Member, Role, Tables, logit


class Chi2(Member):
    name = "chi2"
    role = Role.SHOWN
    # For ham and for spam: the lessons that the counts stand for, and how many of them had each word.
    layout: ClassVar[Layout] = [("counted", "<i8", (2,)), ("counts", "<u2", (1 << 19, 2))]

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self._counts = chi2.Counts(tables["counts"])

    def probability(self, features: Features, into: bytearray | None = None) -> float:
        """`into` gets the log-odds of each word that counts."""
        hams, spams = self.tables["counted"].tolist()
        ratio = max(spams, 1) / max(hams, 1)
        return self._counts.probability(features.hashes, features.starts.opening, ratio, into)

    def log_odds(self, features: Features) -> float:
        return logit(self.probability(features))

    def learn(self, lesson: Labelled) -> None:
        self.count(lesson.features, lesson.spam, lesson.source)

    def count(self, features: Features, spam: bool, source: Source) -> None:
        counts, counted, side = self.tables["counts"], self.tables["counted"], int(spam)
        if counted[side] == 0xFFFF:
            counts[:, side] >>= 1
            counted[side] >>= 1
        start = features.starts.title if source is Source.SENT else 0
        chi2.count(counts, features.hashes, start, features.starts.opening, side)
        counted[side] += 1
