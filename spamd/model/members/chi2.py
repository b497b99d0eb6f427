"""The chi-squared naive Bayes of SpamBayes: Robinson's word probabilities, combined by Fisher's method.

A word counts once a message. Evidence that points both ways gives a score near 0.5.
"""

import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spamd.labels import Source
from spamd.mail.features import STARTS, Features, Group, tokens
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member, Role
from spamd.model.naming import named

# SpamBayes' own defaults.
STRENGTH = 0.45
MIN_DISTANCE = 0.1
MAX_CLUES = 150

FIRST_SLOT, END_SLOT = int(STARTS[Group.HEADER_WORDS]), int(STARTS[Group.WORD_PAIRS])
#: For each word's slot, the number of ham and of spam lessons that had it.
Counts = NDArray[np.uint16]

_ORDERS = np.arange(MAX_CLUES, dtype=float)
_LOG_FACTORIALS = np.log(_ORDERS.clip(1)).cumsum()
_SIDES = np.array([[0.5], [-0.5]])


def rows(features: Features) -> NDArray[np.uint32]:
    return features.slots[features.edges[Group.HEADER_WORDS] : features.edges[Group.WORD_PAIRS]] - FIRST_SLOT


def leanings(counts: Counts, hams: int, spams: int) -> NDArray[np.float64]:
    """Each word's probability of spam, stretched to run from -1 to 1."""
    in_ham, in_spam = counts.T.astype(float, order="C")
    seen = in_ham + in_spam
    in_ham *= max(spams, 1) / max(hams, 1)
    leaning: NDArray[np.float64] = (in_spam - in_ham) * seen / ((in_spam + in_ham + 1e-9) * (seen + STRENGTH))
    return leaning


def strongest(leaning: NDArray[np.float64]) -> NDArray[np.intp]:
    """The positions of the words that count."""
    distance = np.abs(leaning)
    count = min(int(np.count_nonzero(distance >= 2 * MIN_DISTANCE)), MAX_CLUES)
    return distance.argpartition(-count)[len(distance) - count :]


def probability(counts: Counts, hams: int, spams: int) -> float:
    leaning = leanings(counts, hams, spams)
    clues = leaning.take(strongest(leaning))
    if not (count := len(clues)):
        return 0.5
    # The tail of a chi-squared with 2n degrees of freedom is the sum of n Poisson terms.
    means = -np.add.reduce(np.log(_SIDES * clues + 0.5), 1, keepdims=True)
    terms = np.exp(np.log(means) * _ORDERS[:count] - _LOG_FACTORIALS[:count] - means)
    not_ham, not_spam = np.add.reduce(terms, 1).tolist()
    return min(max(float(1 + not_ham - not_spam) / 2, 0.0), 1.0)


class Chi2(Member):
    name = "chi2"
    role = Role.CALIBRATED
    layout: ClassVar[Layout] = [("counted", "<i8", (2,)), ("counts", "<u2", (END_SLOT - FIRST_SLOT, 2))]

    def probability(self, features: Features) -> float:
        return probability(self.tables["counts"].take(rows(features), 0), *self.tables["counted"].tolist())

    def log_odds(self, features: Features) -> float:
        return log_odds_of(self.probability(features))

    def learn(self, lesson: Labelled) -> None:
        self.count(lesson.features, lesson.spam, lesson.source)

    def count(self, features: Features, spam: bool, source: Source) -> None:
        words, counts, counted = rows(features), self.tables["counts"][:, int(spam)], self.tables["counted"]
        if source is Source.SENT:
            words = words[features.edges[Group.TITLE_WORDS] - features.edges[Group.HEADER_WORDS] :]
        if counted[int(spam)] == np.iinfo(counts.dtype).max:
            counts >>= 1
            counted[int(spam)] >>= 1
        counts[words] += 1
        counted[int(spam)] += 1

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        words, found = rows(features), tokens(mail)
        leaning = leanings(self.tables["counts"][words], *self.tables["counted"].tolist())
        clues = strongest(leaning)
        weights = dict(zip((words[clues] + FIRST_SLOT).tolist(), 2 * np.arctanh(leaning[clues]), strict=True))
        return named(found, np.array([weights.get(slot, 0.0) for slot in found.slots.tolist()]))


def log_odds_of(probability: float) -> float:
    return math.log((probability + 1e-4) / (1.0001 - probability))
