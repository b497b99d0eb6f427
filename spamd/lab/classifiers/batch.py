"""Lets a learner that is fitted to a whole training set take its lessons one at a time.

It is fitted when first asked for a verdict, and again whenever a class has grown by a quarter.
Lessons in between go to a cheaper update. Until it has seen both classes it says ham.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

from spamd.evaluation.protocol import Classifier, Prediction
from spamd.labels import Label, Source

Lesson = tuple[Any, Label]

REFIT_GROWTH = 1.25


class Batch(ABC):
    def __init__(self) -> None:
        self._lessons: list[Lesson] = []
        self._taught = Counter[Label]()
        self._fitted = Counter[Label]()
        self._absorbed = 0

    @abstractmethod
    def _fit(self, lessons: Sequence[Lesson]) -> None: ...

    @abstractmethod
    def _update(self, lessons: Sequence[Lesson]) -> None: ...

    @abstractmethod
    def _scores(self, prepared: Sequence[Any]) -> list[float]:
        """Above 0 is spam."""

    def learn(self, prepared: Any, label: Label, source: Source = Source.POSTMASTER) -> None:
        self._lessons.append((prepared, label))
        self._taught[label] += 1

    def classify(self, prepared: Any) -> Prediction:
        return self.classify_all([prepared])[0]

    def classify_all(self, prepared: Sequence[Any]) -> list[Prediction]:
        if len(self._taught) < len(Label):
            return [Prediction(0.0, False)] * len(prepared)
        self.catch_up()
        return [Prediction(score, score > 0) for score in self._scores(prepared)]

    def catch_up(self) -> None:
        if any(self._taught[label] >= REFIT_GROWTH * self._fitted[label] for label in Label):
            self._fit(self._lessons)
            self._fitted = self._taught.copy()
        elif fresh := self._lessons[self._absorbed :]:
            self._update(fresh)
        self._absorbed = len(self._lessons)


def classify_all(classifier: Classifier, prepared: Sequence[Any]) -> list[Prediction]:
    if isinstance(classifier, Batch):
        return classifier.classify_all(prepared)
    return [classifier.classify(one) for one in prepared]
