"""Naive Bayes, logistic regression and a perceptron with one hidden layer, on Spambase-like features.

All three see the same binned features. The score is the log-odds; above 0 is spam.
"""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.neural_network import MLPClassifier

from spamd.lab.classifiers.batch import Batch, Lesson
from spamd.lab.classifiers.spambase_features import BINS, Columns, Profile, profile, select, tabulate
from spamd.labels import Label
from spamd.mail.parse import Mail, parse

Learner = Literal["nb", "logistic", "mlp"]

#: Passes of gradient descent, raised for a small training set to make at least MIN_STEPS.
EPOCHS, MIN_STEPS = 20, 40_000
BATCH = 50
CERTAINTY = 1 - 1e-15


def estimator(learner: Learner, lessons: int, inputs: int) -> Any:
    descent = {"max_iter": max(EPOCHS, MIN_STEPS // max(lessons, BATCH)), "random_state": 0}
    match learner:
        case "nb":
            return CategoricalNB(alpha=1, min_categories=BINS)
        case "logistic":
            return SGDClassifier(
                "log_loss", penalty=None, learning_rate="constant", eta0=0.02, tol=None, **descent
            )
        case "mlp":
            hidden = (inputs + 1) // 2
            return MLPClassifier(
                [hidden], "logistic", solver="sgd", batch_size=BATCH, learning_rate_init=0.3, tol=0, **descent
            )


class Spambase(Batch):
    columns: Columns

    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self._learner = learner

    def prepare(self, raw: bytes) -> Profile:
        return self.prepare_mail(parse(raw))

    def prepare_mail(self, mail: Mail, digest: bytes = b"") -> Profile:
        return profile(mail.text)

    def _fit(self, lessons: Sequence[Lesson]) -> None:
        self.columns = select(lessons)
        self.model = estimator(self._learner, len(lessons), len(self.columns.names))
        self._teach(self.model.fit, lessons)

    def _update(self, lessons: Sequence[Lesson]) -> None:
        if self._learner == "mlp":  # It steps by a batch's mean, so one lesson alone would swing it.
            lessons = [*self._lessons[:: len(self._lessons) // BATCH + 1], *lessons]
        self._teach(self.model.partial_fit, lessons)

    def _teach(self, fit: Any, lessons: Sequence[Lesson]) -> None:
        with warnings.catch_warnings():
            # The number of epochs is fixed, as in the paper, and a batch may be smaller than asked.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "Got `batch_size`")
            fit(self._inputs([one for one, _ in lessons]), [label is Label.SPAM for _, label in lessons])

    def _inputs(self, profiles: Sequence[Profile]) -> NDArray[Any]:
        bins = self.columns.bins(tabulate(self.columns.names, profiles))
        return bins if self._learner == "nb" else bins / (BINS - 1)

    def _scores(self, prepared: Sequence[Profile]) -> list[float]:
        inputs = self._inputs(prepared)
        match self._learner:
            case "nb":
                odds = np.diff(self.model.predict_joint_log_proba(inputs))[:, 0]
            case "logistic":
                odds = self.model.decision_function(inputs)
            case "mlp":
                odds = logit(self.model.predict_proba(inputs)[:, 1].clip(1 - CERTAINTY, CERTAINTY))
        return list(odds.tolist())
