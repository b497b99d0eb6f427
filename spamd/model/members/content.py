"""Naive Bayes on the words and word pairs of the subject, links, attachment names and text.

Where one passage is spammier than the whole, it stands for the whole: the rest may be filler.
"""

import math
from typing import ClassVar

from spamd.kernels import bayes
from spamd.mail.features import Features, Starts
from spamd.model.member import Calibrated, Layout, Tables
from spamd.model.recent import Recent

#: What the guess that a feature says nothing is worth, in lessons.
STRENGTH = 0.2
#: Taken off a passage's log-odds, as good mail often has an advertisement in it.
PASSAGE_HANDICAP = 5.0
#: Lessons' worth of a feature's rate in all mail that each class borrows. With it a word that is common in
#: 1,000 spams says little if there are only 10 hams.
BORROWED = 50
#: Words are not independent, so log-odds beyond about this many are compressed. Or one lesson
#: would make the next mail like it certain.
LINEAR = 8.0


class Content(Calibrated):
    name = "content"
    weights = (0.9, 0.2)
    # For ham and for spam. The totals are of lessons, and then of their features.
    layout: ClassVar[Layout] = [("totals", "<f8", (4,)), ("counts", "<f4", (1 << 19, 2))]

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self._counts = bayes.Counts(tables["counts"])

    def assess(self, features: Features) -> tuple[float, float]:
        return _compressed(self._passage(features.hashes, features.starts)[0]), 1.0

    def held_out(self, lesson: Recent) -> tuple[float, float]:
        own = (0.0, lesson.weight) if lesson.spam else (lesson.weight, 0.0)
        return _compressed(self._passage(lesson.hashes, lesson.starts, *own)[0]), 1.0

    def study(self, lesson: Recent) -> None:
        start, end, side = lesson.starts.title, lesson.starts.opening, int(lesson.spam)
        bayes.count(self.tables["counts"], lesson.hashes, start, end, side, lesson.weight)
        self.tables["totals"][side] += lesson.weight
        self.tables["totals"][side + 2] += lesson.weight * (end - start)

    def credit(self, features: Features, factor: float, into: bytearray) -> None:
        log_odds, start, end = self._passage(features.hashes, features.starts)
        factor *= _compressed(log_odds) / log_odds if log_odds else 1
        self._counts.credit(features.hashes, start, end, self._rates(), factor, into)

    def _passage(
        self, hashes: bytes, starts: Starts, ham: float = 0, spam: float = 0
    ) -> tuple[float, int, int]:
        return self._counts.log_odds(
            hashes, starts.title, starts.opening, self._rates(), PASSAGE_HANDICAP, ham, spam
        )

    def _rates(self) -> bayes.Rates:
        """The classes' sizes are half by lessons and half by features: else the wordier gets every word."""
        hams, spams, in_ham, in_spam = self.tables["totals"].tolist()
        ratio = math.sqrt((spams + 1) / (hams + 1) * (in_spam + 1) / (in_ham + 1))
        hams = (hams + spams + 1) / (1 + ratio)
        return bayes.Rates(hams, hams * ratio, BORROWED, STRENGTH)


def _compressed(log_odds: float) -> float:
    return LINEAR * math.asinh(log_odds / LINEAR)
