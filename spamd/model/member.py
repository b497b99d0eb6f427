"""What a member of the model offers. Each is one file in `members/`, where the model finds it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from spamd.labels import Source
from spamd.mail.features import Features
from spamd.mail.parse import Mail

#: Arrays by name. All zeros is the member that has had no lessons.
Tables = Mapping[str, NDArray[Any]]
#: The name, numpy type and shape of each.
Layout = list[tuple[str, str, int | tuple[int, ...]]]


class Role(Enum):
    """How a member's log-odds enter the score."""

    #: Weighed and scaled by the combiner. It counts once the model is trained.
    CALIBRATED = auto()
    #: Added as they are, after the calibration.
    ADDED = auto()
    #: Unless they are 0, they are the least that the score can be, or the most if negative.
    OVERRULES = auto()


class Score(NamedTuple):
    """Scores run from 0 for ham to 1 for spam."""

    value: float
    chi2: float
    logistic: float
    trained: bool
    #: False where a member overruled the others.
    rejectable: bool = True
    #: What each member, by name, adds to the log-odds of the blend.
    shares: Mapping[str, float] = {}

    @property
    def log_odds(self) -> float:
        return sum(self.shares.values())


class Labelled(NamedTuple):
    """A lesson, as the members see it."""

    features: Features
    spam: bool
    source: Source
    #: For any random choice, so that the same lessons give the same model.
    seed: int
    #: The blend's score before this lesson.
    before: Score
    #: From 0 to 1. A label that the model strongly contradicts is likely a mistake.
    belief: float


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

    @abstractmethod
    def evidence(self, mail: Mail, features: Features) -> Iterable[Evidence]:
        """What its log-odds are made of."""

    def dump(self) -> bytes:
        """Whatever it keeps outside its tables."""
        return b""

    def load(self, saved: bytes) -> None:  # noqa: B027
        """The reverse of `dump`."""


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 500)))
