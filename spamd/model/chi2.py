"""The chi-squared naive Bayes of SpamBayes: Robinson's word probabilities, combined by Fisher's method."""

import numpy as np
from numpy.typing import NDArray

STRENGTH = 0.45
MIN_DISTANCE = 0.1
MAX_CLUES = 150
_LOG_FACTORIALS = np.concatenate(([0], np.log(np.arange(1, MAX_CLUES)).cumsum()))
_ORDERS = np.arange(MAX_CLUES)


def log_odds(counts: NDArray[np.uint16], ham: int, spam: int) -> float:
    in_ham, in_spam = counts[:, 0] / max(ham, 1), counts[:, 1] / max(spam, 1)
    seen = counts[:, 0] + counts[:, 1].astype(float)
    lean = (in_spam - in_ham) / (in_spam + in_ham + 1e-12) * seen / (seen + STRENGTH) / 2
    lean = lean[np.abs(lean) >= MIN_DISTANCE]
    if not len(lean):
        return 0.0
    lean = lean[np.abs(lean).argsort()[-MAX_CLUES:]]
    return _log_tail(0.5 + lean) - _log_tail(0.5 - lean)


def _log_tail(probabilities: NDArray[np.float64]) -> float:
    half, n = -np.log(probabilities).sum(), len(probabilities)
    return float(np.logaddexp.reduce(_ORDERS[:n] * np.log(half) - _LOG_FACTORIALS[:n]) - half)
