"""Three online logistic regressions, which score a mail by its traits, its header and its content.

Each learns from its own errors. Trained as one, whichever is first to be right would leave the others
untaught, and spam that comes with a good header would pass on that alone.
"""

from collections.abc import Iterator
from itertools import pairwise
from operator import mul
from random import Random
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from spamd.labels import CORRECTIONS, SAMPLES, Source
from spamd.mail.features import SLOTS, STARTS, Features, Group, tokens
from spamd.mail.hashing import Hashes
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member, Role, Tables, sigmoid
from spamd.model.naming import named
from spamd.model.readiness import MIN_LESSONS
from spamd.model.replay import Replay, ReplayEntry

Weights = NDArray[np.float32]
Edges = NDArray[np.intp]


class Regression(NamedTuple):
    groups: slice
    #: Its weight in the sum of log-odds.
    share: float
    rate: float
    #: Added to AdaGrad's sum of squares. The smaller it is, the more a feature's first lesson teaches.
    damping: float


TRAITS = Regression(slice(Group.TRAIT_PAIRS, Group.HEADER_GRAMS), 1.2, 0.3, 5e-6)
HEADER = Regression(slice(Group.HEADER_GRAMS, Group.TITLE_WORDS), 0.6, 0.25, 3e-6)
CONTENT = Regression(slice(Group.TITLE_WORDS, len(Group)), 1.0, 0.3, 3e-5)
REGRESSIONS = (TRAITS, HEADER, CONTENT)

#: A regression learns as if it had been this much less sure, so that it is also taught by near misses.
MARGIN = 1.0
#: How many times an end of the text counts when it stands for the whole.
END_ALONE = 1.4
#: What is taken off for that, as one end of good mail is often an advertisement.
END_HANDICAP = 1.5
#: Words may be hammier than their pairs by the allowance. Any more counts this many times for spam.
PADDING, PADDING_ALLOWANCE = 3.0, 1.2
#: A smaller error is not worth the time that learning from it takes.
MIN_ERROR = 0.005

#: Earlier lessons learned again after each new one, the classes in turn.
REPLAYS = 16
#: Of a user's rescue and report. Reports come with no ham to offset them, and losing ham is the worse error.
CORRECTION_WEIGHTS = (0.65, 0.35)
SAMPLE_WEIGHT = 0.15
#: Corrections are no fair sample of their class, so they weigh less in the balance.
CORRECTION_BALANCE = 0.3
_MIN_WEIGHT = 0.02

_WHOLE = tuple(regression.share for regression in REGRESSIONS for _ in list(Group)[regression.groups])
_OPENING_ALONE = (*_WHOLE[: Group.TEXT_WORDS], 0, 0, END_ALONE * CONTENT.share, 0)
_CLOSING_ALONE = (*_WHOLE[: Group.TEXT_WORDS], 0, 0, 0, END_ALONE * CONTENT.share)


def scales(edges: Edges) -> list[float]:
    """What each group's features are multiplied by, so that a long text weighs no more than a short one."""
    return [(end - start + 10) ** -0.5 for start, end in pairwise(edges.tolist())]


def group_sums(weights: Weights, slots: Hashes, edges: Edges, scale: list[float]) -> list[float]:
    """What each group adds to its regression's log-odds of spam."""
    return list(map(mul, np.add.reduceat(weights.take(slots), edges[:-1]).tolist(), scale))


def shares(sums: list[float]) -> tuple[float, ...]:
    """How many times each group's sum counts.

    Where one end of the text is spammier than the whole, it stands for the whole: the rest may be padding.
    """
    *_, words, pairs, opening, closing = sums
    if words + pairs + opening + closing >= END_ALONE * max(opening, closing) - END_HANDICAP:
        return _WHOLE
    return _OPENING_ALONE if opening >= closing else _CLOSING_ALONE


def padding(sums: list[float]) -> float:
    """The log-odds added for words that are much hammier than their pairs: they were picked, not written."""
    *_, words, pairs, _, _ = sums
    return PADDING * max(0.0, min(pairs, 0.0) - words - PADDING_ALLOWANCE)


def log_odds(sums: list[float]) -> float:
    share = shares(sums)
    handicap = 0 if share is _WHOLE else END_HANDICAP * CONTENT.share
    return float(sum(map(mul, sums, share))) - handicap + padding(sums)


def descend(
    weights: Weights,
    squares: Weights,
    regression: Regression,
    slots: Hashes,
    edges: Edges,
    gradients: list[float],
) -> float:
    """Take an AdaGrad step, given the gradient in each of its groups. Returns gradient times step."""
    bounds = edges[regression.groups.start : regression.groups.stop + 1]
    touched = slots[bounds[0] : bounds[-1]].astype(np.intp)
    gradient = np.array(gradients, np.float32).repeat(bounds[1:] - bounds[:-1])
    square = gradient * gradient
    np.add.at(squares, touched, square)
    rate = regression.rate / np.sqrt(squares.take(touched) + regression.damping)
    np.add.at(weights, touched, rate * gradient)
    return float(np.add.reduce(rate * square))


class Logistic(Member):
    name = "logistic"
    role = Role.CALIBRATED
    layout: ClassVar[Layout] = [
        ("received", "<i8", (2,)),
        ("offset", "<f8", (1,)),  # How far it leans towards spam, on mail that it has not learned.
        ("weights", "<f4", SLOTS),
    ]
    learning_layout: ClassVar[Layout] = [("squares", "<f4", SLOTS)]

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self._replay = Replay()

    def log_odds(self, features: Features) -> float:
        return float(log_odds(self._sums(features)) - self.tables["offset"].item())

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        found, sums = tokens(mail), self._sums(features)
        scale = np.array(scales(features.edges)) * np.array(shares(sums))
        folded = np.where(
            found.slots < SLOTS, found.slots, found.slots - (SLOTS - STARTS[Group.OPENING_GRAMS])
        )
        yield from named(found, self.tables["weights"][folded] * scale.repeat(found.sizes))
        yield Evidence("padding", "good words in no known order", padding(sums))

    def learn(self, lesson: Labelled) -> None:
        weight = balance = lesson.belief
        spam, source = lesson.spam, lesson.source
        self.tables["received"][int(spam)] += source is not Source.SENT
        if source in CORRECTIONS:
            weight, balance = weight * CORRECTION_WEIGHTS[spam], balance * CORRECTION_BALANCE
        elif source in SAMPLES:
            weight, balance = weight * SAMPLE_WEIGHT, balance * (source is Source.SAMPLE)
        if weight >= _MIN_WEIGHT:
            slots, edges = lesson.features.slots, lesson.features.edges
            entry = ReplayEntry(
                slots.tobytes(), edges.tobytes(), scales(edges), weight, source is Source.SENT
            )
            self._step(spam, self._replay.add(entry, spam, balance))
        self._revise(not spam, Random(lesson.seed))

    def dump(self) -> bytes:
        return msgspec.msgpack.encode(self._replay)

    def load(self, saved: bytes) -> None:
        self._replay = msgspec.msgpack.decode(saved, type=Replay)

    def _sums(self, features: Features) -> list[float]:
        return group_sums(self.tables["weights"], features.slots, features.edges, scales(features.edges))

    def _revise(self, spam: bool, dice: Random) -> None:
        replay = self._replay
        for _ in range(REPLAYS):
            if replay.lessons[spam]:
                self._step(spam, replay.draw(spam, dice))
            spam = not spam
        if (fewest := min(self.tables["received"].tolist())) >= MIN_LESSONS:
            replay.rebalance()
            self.tables["offset"][0] = replay.balance * fewest / (fewest + MIN_LESSONS / 2)

    def _step(self, spam: bool, place: int) -> None:
        lesson, weights = self._replay.lessons[spam][place], self.tables["weights"]
        slots, edges = np.frombuffer(lesson.slots, np.uint32), np.frombuffer(lesson.edges, np.intp)
        sums = group_sums(weights, slots, edges, lesson.scales)
        opinions = [(one, sum(sums[one.groups])) for one in REGRESSIONS]
        self._replay.observe(spam, place, sum([one.share * opinion for one, opinion in opinions]))
        margin = MARGIN if spam else -MARGIN
        for one, opinion in opinions:
            error = (spam - sigmoid(opinion - margin)) * lesson.weight
            if abs(error) >= MIN_ERROR and (one is CONTENT or not lesson.sent):
                gradients = [error * scale for scale in lesson.scales[one.groups]]
                gain = descend(weights, self.tables["squares"], one, slots, edges, gradients)
                lesson.own += one.share * gain / error
