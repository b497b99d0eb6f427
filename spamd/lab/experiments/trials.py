"""Runs trials on every core: train a fresh classifier on some messages, and test it on others.

Each message is parsed once, and a trial that two experiments share runs once. Results do not
depend on the number of cores.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from spamd.config import Settings
from spamd.config.feedback import Feedback
from spamd.evaluation import measures, simulation
from spamd.evaluation.cores import on_all_cores
from spamd.evaluation.protocol import Example, Prediction, Progress, Scored
from spamd.lab.classifiers import regimes
from spamd.lab.classifiers.batch import classify_all
from spamd.lab.classifiers.regimes import Regime
from spamd.lab.classifiers.registry import MODELS, create
from spamd.lab.experiments.corpus import Item
from spamd.labels import Label
from spamd.mail.parse import parse

T = TypeVar("T")
Positions = tuple[int, ...]


class Split(NamedTuple):
    train: Positions
    test: Positions
    #: Learned under the wrong label.
    flipped: frozenset[int] = frozenset()


class Trial(NamedTuple):
    model: str
    split: Split
    #: Unset, the model is trained as in its paper.
    regime: Regime | None = None
    #: If set, users correct the test mail as it comes.
    feedback: Feedback | None = None


@dataclass(frozen=True)
class TrialResult:
    """The test messages' true classes, scores and verdicts."""

    is_spam: NDArray[np.bool_]
    scores: NDArray[np.float64]
    flagged: NDArray[np.bool_]
    cycles: int = 1

    def __getitem__(self, part: Any) -> "TrialResult":
        return TrialResult(self.is_spam[part], self.scores[part], self.flagged[part], self.cycles)

    @classmethod
    def pooled(cls, outcomes: Sequence["TrialResult"]) -> "TrialResult":
        columns = zip(*((one.is_spam, one.scores, one.flagged) for one in outcomes), strict=True)
        is_spam, scores, flagged = map(np.concatenate, columns)
        return cls(is_spam, scores, flagged)

    @property
    def ham(self) -> measures.Scores:
        return np.sort(self.scores[~self.is_spam])

    @property
    def spam(self) -> measures.Scores:
        return np.sort(self.scores[self.is_spam])

    @property
    def ham_lost(self) -> float:
        return self[~self.is_spam].wrong

    @property
    def spam_missed(self) -> float:
        return self[self.is_spam].wrong

    @property
    def wrong(self) -> float:
        return measures.share(int((self.flagged != self.is_spam).sum()), len(self.is_spam))

    @property
    def roc_area_above(self) -> float:
        return measures.roc_area_above(self.ham, self.spam)


class Lab:
    def __init__(self, items: Sequence[Item], settings: Settings, progress: Progress) -> None:
        self.items, self.settings, self._progress = items, settings, progress
        self.is_spam = np.array([item.label is Label.SPAM for item in items])
        self._views: dict[str, Sequence[Any]] = {}
        self._outcomes: dict[Trial, TrialResult] = {}

    def prepare(self, models: Iterable[str]) -> None:
        """Parse each message, once for all of these models."""
        wanted = {MODELS[name].view: name for name in models if MODELS[name].view not in self._views}
        readers: list[Any] = [create(name, self.settings) for name in wanted.values()]

        def read(position: int) -> list[Any]:
            item = self.items[position]
            mail = item.mail or parse(item.raw)
            return [
                r.prepare_mail(mail, item.digest) if hasattr(r, "prepare_mail") else r.prepare(item.raw)
                for r in readers
            ]

        if wanted:
            count = len(self.items)
            rows = self._progress(on_all_cores(read, range(count), chunk=20), "Preparing", count, "messages")
            self._views.update(zip(wanted, zip(*rows, strict=True), strict=True))

    def everything(self, model: str) -> list[tuple[Any, Label]]:
        self.prepare([model])
        return self._lessons(model, Split(tuple(range(len(self.items))), ()))

    def _lessons(self, model: str, split: Split) -> list[tuple[Any, Label]]:
        view, labels = self._views[MODELS[model].view], (Label.HAM, Label.SPAM)
        return [(view[at], labels[int(self.is_spam[at] != (at in split.flipped))]) for at in split.train]

    def run(self, what: str, groups: dict[T, list[Trial]]) -> dict[T, list[TrialResult]]:
        """The outcome of each trial, grouped as the trials are."""
        groups = {key: list(map(_with_regime, trials)) for key, trials in groups.items()}
        new = list(dict.fromkeys(t for trials in groups.values() for t in trials if t not in self._outcomes))
        self.prepare(trial.model for trial in new)
        done = self._progress(on_all_cores(self._perform, new), what.capitalize(), len(new), "trials")
        self._outcomes.update(zip(new, done, strict=True))
        return {key: [self._outcomes[trial] for trial in trials] for key, trials in groups.items()}

    def _perform(self, trial: Trial) -> TrialResult:
        classifier = create(trial.model, self.settings)
        view, test = self._views[MODELS[trial.model].view], trial.split.test
        cycles = regimes.train(classifier, self._lessons(trial.model, trial.split), Regime(str(trial.regime)))
        predictions: Sequence[Prediction | Scored]
        if trial.feedback is None:
            predictions = classify_all(classifier, [view[at] for at in test])
        else:
            mail = [Example("", self.items[at].label, self.items[at].digest, view[at]) for at in test]
            predictions = list(simulation.feedback(classifier, mail, trial.feedback, train=0))
        scores, flagged = (
            np.array([one.score for one in predictions]),
            np.array([one.spam for one in predictions]),
        )
        return TrialResult(self.is_spam[list(test)], scores, flagged, cycles)


def _with_regime(trial: Trial) -> Trial:
    return trial._replace(regime=trial.regime or Regime(MODELS[trial.model].regime))
