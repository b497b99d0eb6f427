"""Three online logistic regressions, which judge a mail by its traits, its header and its content.

Each learns from its own errors. Trained as one, whichever is first to be right would leave the others
untaught, and spam that comes with a good header would pass on that alone.
"""

import math
from itertools import pairwise
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.mail.features import Group
from spamd.mail.hashing import Hashes

Weights = NDArray[np.float32]
Edges = NDArray[np.intp]


class Judge(NamedTuple):
    groups: slice
    #: Its weight in the sum of log-odds.
    share: float
    rate: float
    #: Added to AdaGrad's sum of squares. The smaller it is, the more a feature's first lesson teaches.
    damping: float


TRAITS = Judge(slice(Group.TRAIT_PAIRS, Group.HEADER_GRAMS), 1.2, 0.3, 5e-6)
HEADER = Judge(slice(Group.HEADER_GRAMS, Group.TITLE_WORDS), 0.6, 0.25, 3e-6)
CONTENT = Judge(slice(Group.TITLE_WORDS, len(Group)), 1.0, 0.3, 3e-5)
JUDGES = (TRAITS, HEADER, CONTENT)

#: A judge learns as if it had been this much less sure, so that it is also taught by near misses.
MARGIN = 1.0
#: How many times an end of the text counts when it stands for the whole.
END_ALONE = 1.4
#: What is taken off for that, as one end of good mail is often an advertisement.
END_HANDICAP = 1.5
#: Words may be hammier than their pairs by the allowance. Any more counts this many times for spam.
SALAD, SALAD_ALLOWANCE = 3.0, 1.2
#: A smaller error is not worth the time that learning from it takes.
MIN_ERROR = 0.005

_WHOLE = tuple(judge.share for judge in JUDGES for _ in list(Group)[judge.groups])
_OPENING_ALONE = (*_WHOLE[: Group.TEXT_WORDS], 0, 0, END_ALONE * CONTENT.share, 0)
_CLOSING_ALONE = (*_WHOLE[: Group.TEXT_WORDS], 0, 0, 0, END_ALONE * CONTENT.share)


def scales(edges: Edges) -> list[float]:
    """What each group's features are multiplied by, so that a long text weighs no more than a short one."""
    return [(end - start + 10) ** -0.5 for start, end in pairwise(edges.tolist())]


def group_sums(weights: Weights, slots: Hashes, edges: Edges, scale: list[float]) -> list[float]:
    """What each group adds to its judge's log-odds of spam."""
    return list(map(mul, np.add.reduceat(weights.take(slots), edges[:-1]).tolist(), scale))


def shares(sums: list[float]) -> tuple[float, ...]:
    """How many times each group's sum counts.

    Where one end of the text is spammier than the whole, it stands for the whole: the rest may be padding.
    """
    *_, words, pairs, opening, closing = sums
    if words + pairs + opening + closing >= END_ALONE * max(opening, closing) - END_HANDICAP:
        return _WHOLE
    return _OPENING_ALONE if opening >= closing else _CLOSING_ALONE


def salad(sums: list[float]) -> float:
    """The log-odds added for words that are much hammier than their pairs: they were picked, not written."""
    *_, words, pairs, _, _ = sums
    return SALAD * max(0.0, min(pairs, 0.0) - words - SALAD_ALLOWANCE)


def log_odds(sums: list[float]) -> float:
    share = shares(sums)
    handicap = 0 if share is _WHOLE else END_HANDICAP * CONTENT.share
    return float(sum(map(mul, sums, share))) - handicap + salad(sums)


def descend(
    weights: Weights, squares: Weights, judge: Judge, slots: Hashes, edges: Edges, gradients: list[float]
) -> float:
    """Take an AdaGrad step, given the gradient in each of the judge's groups. Returns gradient times step."""
    bounds = edges[judge.groups.start : judge.groups.stop + 1]
    touched = slots[bounds[0] : bounds[-1]].astype(np.intp)
    gradient = np.array(gradients, np.float32).repeat(bounds[1:] - bounds[:-1])
    square = gradient * gradient
    np.add.at(squares, touched, square)
    rate = judge.rate / np.sqrt(squares.take(touched) + judge.damping)
    np.add.at(weights, touched, rate * gradient)
    return float(np.add.reduce(rate * square))


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 500)))
