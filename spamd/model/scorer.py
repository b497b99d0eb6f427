"""Scores features against the model's tables, which it never changes.

The blend adds up its members' log-odds. Its scale is set so that the default `spam` threshold, 0.9,
loses about three in a thousand good mails. docs/model.md says how the constants were chosen.
"""

import math
from typing import Any, NamedTuple

from spamd.config.model import Kind
from spamd.labels import Label
from spamd.mail.features import Features
from spamd.model import chi2, logistic, memory
from spamd.model.logistic import sigmoid
from spamd.model.memory import Match
from spamd.model.readiness import shortfall
from spamd.model.tables import LAYOUT, Tables

#: The judges' log-odds are added though they see the same mail, which overstates them this many times.
TEMPERATURE = 2.12
CHI2_SHARE = 0.03
#: The log-odds of the default `spam` threshold.
THRESHOLD = math.log(9)
#: The most that it counts, in log-odds, that the site has written to the sender.
KNOWN_SENDER = 1.5
#: The log-odds that a near-duplicate of a correction is brought to: scores of 0.999 and 0.27.
REPORTED, RESCUED = 7.0, -1.0
# Past this a score would round to 1, and lose its rank.
_MAX_LOG_ODDS = 30


class Score(NamedTuple):
    """Scores run from 0 for ham to 1 for spam."""

    value: float
    chi2: float
    logistic: float
    trained: bool
    #: False where the score is that of a near-duplicate match.
    rejectable: bool = True


class Weighing(NamedTuple):
    """The parts of a blend's score."""

    chi2: float
    #: These two are log-odds, as are `members` and `blend`.
    logistic: float
    known_sender: float
    match: Match | None

    @property
    def members(self) -> float:
        return self.logistic + CHI2_SHARE * math.log((self.chi2 + 1e-4) / (1.0001 - self.chi2))

    @property
    def blend(self) -> float:
        unmatched = self.members + self.known_sender
        if self.match is None:
            return unmatched
        if self.match is Match.REPORTED:
            return max(unmatched, REPORTED + unmatched / 1000)
        return min(unmatched, RESCUED + unmatched / 1000)


class Scorer:
    SIZE = LAYOUT.itemsize

    def __init__(self, buffer: Any) -> None:
        self.tables = Tables(buffer)

    @property
    def lessons(self) -> dict[Label, int]:
        ham, spam = self.tables.lessons.tolist()
        return {Label.SPAM: spam, Label.HAM: ham}

    @property
    def received(self) -> dict[Label, int]:
        ham, spam = self.tables.received.tolist()
        return {Label.SPAM: spam, Label.HAM: ham}

    @property
    def trained(self) -> bool:
        return not shortfall(self.received)

    @property
    def confidence(self) -> float:
        """What the judges' log-odds are multiplied by. It grows with the lessons of the rarer class."""
        fewest: int = min(self.tables.received.tolist())
        return (fewest + 16) / (fewest + 24) / TEMPERATURE

    def score(self, features: Features, kind: Kind) -> Score:
        return self.score_of(self.weigh(features, self.knows(features.correspondent)), kind)

    def score_of(self, weighing: Weighing, kind: Kind) -> Score:
        alone = _squash(weighing.logistic)
        if kind is Kind.CHI2:
            return Score(weighing.chi2, weighing.chi2, alone, self.trained)
        blend = weighing.blend
        rejectable = weighing.match is None or blend == weighing._replace(match=None).blend
        return Score(_squash(blend), weighing.chi2, alone, self.trained, rejectable)

    def weigh(self, features: Features, known_sender: bool) -> Weighing:
        tables, edges = self.tables, features.edges
        sums = logistic.group_sums(tables.weights, features.slots, edges, logistic.scales(edges))
        return Weighing(
            chi2.probability(tables.counts.take(chi2.rows(features), 0), *tables.counted.tolist()),
            (logistic.log_odds(sums) - tables.offset.item()) * self.confidence,
            self._known_sender_discount() if known_sender else 0.0,
            memory.recall(tables.corrections, memory.marks(features)),
        )

    def knows(self, correspondent: int) -> bool:
        known = self.tables.correspondents[: self.tables.correspondent_count.item()]
        return bool(
            len(known) and known.take(known.searchsorted(correspondent), mode="clip") == correspondent
        )

    def _known_sender_discount(self) -> float:
        """A From can be forged, so this shrinks as such mail turns out to be spam."""
        ham, spam = self.tables.known.tolist()
        return -KNOWN_SENDER * float(ham + 5) / float(ham + spam + 5)


def _squash(log_odds: float) -> float:
    return sigmoid(_MAX_LOG_ODDS * math.tanh(log_odds / _MAX_LOG_ODDS))
