"""Three ways to go through a training set: learn everything, or only the errors, once or repeatedly."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Protocol, runtime_checkable

from spamd.evaluation.protocol import Classifier
from spamd.lab.classifiers.batch import Lesson
from spamd.labels import Label
from spamd.model.readiness import MIN_LESSONS

MAX_CYCLES = 15
PATIENCE = 10


class Regime(StrEnum):
    EVERYTHING = "everything"
    TOE = "toe"
    TUNE = "tune"


@runtime_checkable
class Cycling(Protocol):
    """A classifier with a training cycle of its own."""

    def train(self, lessons: Sequence[Lesson], regime: Regime) -> int: ...


def train(classifier: Classifier, lessons: Sequence[Lesson], regime: Regime) -> int:
    """Train a fresh classifier, and return the number of cycles that it took."""
    if isinstance(classifier, Cycling):
        return classifier.train(lessons, regime)
    # A model that still says ham to everything makes no error on ham, and would never learn any.
    for position in range(len(lessons)) if regime is Regime.EVERYTHING else first(lessons, MIN_LESSONS):
        classifier.learn(*lessons[position])

    def learn_errors() -> int:
        errors = 0
        for prepared, label in lessons:
            if classifier.classify(prepared).spam != (label is Label.SPAM):
                classifier.learn(prepared, label)
                errors += 1
        return errors

    return repeat(learn_errors, regime, PATIENCE)


def repeat(cycle: Callable[[], int], regime: Regime, patience: int) -> int:
    """TUNE stops at no errors, or when they no longer fall after the first `patience` cycles."""
    if regime is Regime.EVERYTHING:
        return 1
    errors = [cycle()]
    while regime is Regime.TUNE and errors[-1] and len(errors) < MAX_CYCLES:
        if len(errors) > patience and errors[-1] >= errors[-2]:
            break
        errors.append(cycle())
    return len(errors)


def first(lessons: Sequence[Lesson], count: int) -> list[int]:
    """The positions of the first `count` lessons of each class."""
    seen, positions = Counter[Label](), []
    for position, (_, label) in enumerate(lessons):
        seen[label] += 1
        if seen[label] <= count:
            positions.append(position)
    return positions
