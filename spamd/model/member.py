"""What a member of the model offers. Each is one file in `members/`, where the model finds it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from spamd.config.model import Thresholds
from spamd.labels import Source
from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.model.recent import Recent

#: Arrays by name. All zeros is the member that has had no lessons.
Tables = Mapping[str, NDArray[Any]]
#: The name, numpy type and shape of each.
Layout = list[tuple[str, str, int | tuple[int, ...]]]


class Role(Enum):
    """How a member's log-odds enter the score."""

    #: Weighed and scaled by the combiner. Such a member is a `Calibrated`.
    CALIBRATED = auto()
    #: Shown beside the score, and no part of it.
    SHOWN = auto()
    #: Added as they are, after the calibration.
    ADDED = auto()
    #: Unless they are 0, they are the least that the score can be, or the most if negative.
    OVERRULES = auto()


class Score(NamedTuple):
    """Scores run from 0 for ham to 1 for spam."""

    value: float
    chi2: float
    #: Of the calibrated members alone.
    logistic: float
    trained: bool
    #: False where a member overruled the others.
    rejectable: bool = True
    #: What each member, by name, adds to the log-odds of the blend.
    shares: Mapping[str, float] = {}
    #: What the log-odds of each calibrated member were multiplied by.
    factors: Sequence[float] = ()

    @property
    def log_odds(self) -> float:
        return sum(self.shares.values())


class Labelled(NamedTuple):
    """A lesson, as the members see it."""

    features: Features
    spam: bool
    source: Source
    #: The blend's score before this lesson.
    before: Score
    #: The same lesson, in the form in which it is kept for a while.
    recent: Recent


class Evidence(NamedTuple):
    kind: str
    text: str
    #: In log-odds; positive is spammy.
    weight: float


class Member(ABC):
    name: ClassVar[str]
    role: ClassVar[Role]
    #: The tables that scoring reads. They are published to the workers, where they are read-only.
    layout: ClassVar[Layout] = []
    #: The tables that only learning needs. They are in `tables` in the trainer alone.
    learning_layout: ClassVar[Layout] = []

    def __init__(self, tables: Tables) -> None:
        self.tables = tables

    @abstractmethod
    def log_odds(self, features: Features) -> float:
        """Of spam. 0 says nothing."""

    @abstractmethod
    def learn(self, lesson: Labelled) -> None: ...

    def evidence(self, mail: Mail, features: Features) -> Iterable[Evidence]:
        """What its log-odds are made of, other than words and traits."""
        return ()

    def bound(self, features: Features, thresholds: Thresholds) -> float:
        """The log-odds with which it overrules the others."""
        return self.log_odds(features)


class Calibrated(Member):
    """A member that learns from words or traits, and can score a lesson as if it had not learned it."""

    role = Role.CALIBRATED
    #: Its weight in the sum at a new site, and at one with lessons from very many senders.
    weights: ClassVar[tuple[float, float]]

    def log_odds(self, features: Features) -> float:
        return self.assess(features)[0]

    def learn(self, lesson: Labelled) -> None:
        self.study(lesson.recent)

    @abstractmethod
    def assess(self, features: Features) -> tuple[float, float]:
        """Its log-odds, and how familiar the mail is to it, from 0 to 1."""

    @abstractmethod
    def held_out(self, lesson: Recent) -> tuple[float, float]:
        """The same for a lesson, as if it had not been learned."""

    @abstractmethod
    def study(self, lesson: Recent) -> None: ...

    def replay(self, lesson: Recent) -> None:
        """Learn an earlier lesson again, if that helps."""

    def relevance(self, hams: Sequence[Recent], spams: Sequence[Recent]) -> float:
        """How far what tells these lessons apart, for this member, will tell new mail apart: from 0 to 1."""
        return 1.0

    def credit(self, features: Features, factor: float, into: bytearray) -> None:
        """Add each feature's part of its log-odds, times a factor, to a float of 32 bits for each."""


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 500)))


def logit(probability: float) -> float:
    return math.log((probability + 1e-12) / (1 - probability + 1e-12))
