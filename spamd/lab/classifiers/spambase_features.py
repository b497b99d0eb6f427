"""Features in the manner of the Spambase data set, from a message's text alone, and their selection.

A profile holds the share of words, or of characters, that each one makes up, and three measures of
runs of capitals. Selection sees only the lessons that it is given, so it stays inside a fold.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from string import punctuation

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression

from spamd.lab.classifiers.batch import Lesson
from spamd.labels import Label

Profile = dict[str, float]

WORD = re.compile(r"[^\W_]{1,40}")
CAPITALS = re.compile(r"[A-Z]+")
RUNS = ("capital_run_length_average", "capital_run_length_longest", "capital_run_length_total")
SPAMBASE_WORDS = """make address all 3d our over remove internet order mail receive will people report
    addresses free business email you credit your font 000 money hp hpl george 650 lab labs telnet 857 data
    415 85 technology 1999 parts pm direct cs meeting original project re edu table conference"""
SPAMBASE = (*SPAMBASE_WORDS.split(), *";([!$#", *RUNS)
#: How many of each class's commonest strings are offered to backward elimination.
FREQUENT = 100
FEATURES = 62
#: Absent, and three equally filled bins of the rest.
BINS = 4


def profile(text: str) -> Profile:
    words = WORD.findall(text.lower())
    shares = {word: 100 * count / len(words) for word, count in Counter(words).items()}
    shares |= {mark: 100 * count / len(text) for mark in punctuation if (count := text.count(mark))}
    if runs := [len(run) for run in CAPITALS.findall(text)]:
        shares.update(zip(RUNS, (sum(runs) / len(runs), max(runs), sum(runs)), strict=True))
    return shares


@dataclass(frozen=True)
class Columns:
    """Chosen features, and for each the edges of its bins."""

    names: list[str]
    edges: NDArray[np.float64]

    @classmethod
    def fit(cls, names: list[str], values: NDArray[np.float64]) -> "Columns":
        edges = np.zeros((len(names), BINS - 1))
        for row, column in zip(edges, values.T, strict=True):
            if column.any():
                row[1:] = np.quantile(column[column > 0], np.arange(1, BINS - 1) / (BINS - 1))
        return cls(names, edges)

    def bins(self, values: NDArray[np.float64]) -> NDArray[np.int64]:
        return np.asarray((values[:, :, np.newaxis] > self.edges).sum(axis=2))


def tabulate(names: Sequence[str], profiles: Sequence[Profile]) -> NDArray[np.float64]:
    zeros = [0.0] * len(names)
    return np.array([list(map(one.get, names, zeros)) for one in profiles]).reshape(len(profiles), len(names))


def select(lessons: Sequence[Lesson]) -> Columns:
    """Select forward among Spambase's features, add the commonest strings, and eliminate backward."""
    frequent = [name for label in Label for name in _commonest(lessons, label)]
    names = list(dict.fromkeys([*SPAMBASE, *frequent]))
    values = tabulate(names, [one for one, _ in lessons])
    columns = Columns.fit(names, values)
    bins, is_spam = columns.bins(values), np.array([label is Label.SPAM for _, label in lessons])
    kept = forward(_support(bins[:, : len(SPAMBASE)], is_spam))
    offered = sorted({*kept, *map(names.index, frequent)}) or [0]
    chosen = list(compress(offered, backward(bins[:, offered], is_spam)))
    return Columns([names[column] for column in chosen], columns.edges[chosen])


def _commonest(lessons: Sequence[Lesson], label: Label) -> list[str]:
    seen = Counter(name for one, its_label in lessons if its_label is label for name in one)
    return [name for name, _ in seen.most_common(FREQUENT)]


def _support(bins: NDArray[np.int64], is_spam: NDArray[np.bool_]) -> NDArray[np.float32]:
    """By feature and lesson: naive Bayes's log-odds for the right label, with that lesson left out.

    These add up, so one step of selection tries every feature at once. scikit-learn's sequential
    selector would fit thousands of models in each fold.
    """
    cells = bins.T + BINS * np.arange(bins.shape[1])[:, np.newaxis]
    counts = np.array(
        [np.bincount(cells[:, is_spam == side].ravel(), minlength=cells.max() + 1) for side in (0, 1)]
    )
    own, sizes = is_spam.astype(int), np.bincount(is_spam, minlength=2)
    right = counts[own, cells] / (sizes[own] - 1 + BINS)
    wrong = (counts[1 - own, cells] + 1) / (sizes[1 - own] + BINS)
    return np.asarray(np.log(right / wrong), np.float32)


def _losses(margins: NDArray[np.float32]) -> NDArray[np.float32]:
    """Hinge loss: it follows the count of errors, without that count's many ties."""
    return np.asarray(np.maximum(1 - margins, 0).sum(axis=-1))


def forward(support: NDArray[np.float32]) -> list[int]:
    """Add the most useful row for as long as one helps."""
    kept: list[int] = []
    while len(kept) < len(support):
        margins = support[kept].sum(axis=0)
        losses = _losses(margins + support)
        losses[kept] = np.inf
        if losses.min() >= _losses(margins):
            break
        kept.append(int(losses.argmin()))
    return kept


def backward(bins: NDArray[np.int64], is_spam: NDArray[np.bool_]) -> list[bool]:
    """Which columns are left when those that logistic regression weighs least are dropped in turn."""
    if bins.shape[1] <= FEATURES:
        return [True] * bins.shape[1]
    eliminate = RFE(LogisticRegression(max_iter=1000), n_features_to_select=FEATURES, step=10)
    return list(eliminate.fit(bins / (BINS - 1), is_spam).support_)


def arff(lessons: Sequence[Lesson]) -> Iterator[str]:
    """The selected features' values before binning, for Weka."""
    names = select(lessons).names
    yield "@relation spamd"
    for name in names:
        yield f"@attribute {_attribute(name)} numeric"
    yield "@attribute class {ham,spam}"
    yield "@data"
    for row, (_, label) in zip(tabulate(names, [one for one, _ in lessons]), lessons, strict=True):
        yield ",".join([*(f"{value:.6g}" for value in row), label])


def _attribute(name: str) -> str:
    if name in RUNS:
        return name
    if name in punctuation:
        return f"char_freq_{ord(name):02x}"
    return "word_freq_" + "".join(letter if letter.isascii() else f"_{ord(letter):x}_" for letter in name)
