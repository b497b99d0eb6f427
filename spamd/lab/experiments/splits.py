"""Seeded ways to divide a corpus into mail to learn and mail to test on."""

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold

from spamd.lab.experiments.corpus import UnsuitableError
from spamd.lab.experiments.trials import Positions, Split
from spamd.model.readiness import MIN_LESSONS

Mask = NDArray[np.bool_]


def balanced(is_spam: Mask, seed: tuple[int, ...], among: Mask | bool = True, share: float = 0.5) -> Split:
    """Learn a share of the smaller class and as much of the other, in turn. Test on all the rest."""
    dice = np.random.default_rng(seed)
    ham, spam = (dice.permutation(np.flatnonzero((is_spam == side) & among)) for side in (False, True))
    each = int(min(len(ham), len(spam)) * share)
    train = np.column_stack([ham[:each], spam[:each]]).ravel()
    return Split(positions(train), positions(np.sort(np.concatenate([ham[each:], spam[each:]]))))


def samples(is_spam: Mask, repeats: int, seed: int) -> list[Split]:
    return [balanced(is_spam, (seed, repeat)) for repeat in range(repeats)]


def noisy(split: Split, is_spam: Mask, noise: float, seed: tuple[int, ...]) -> Split:
    """Mislabel a share of the lessons, equally many of each class. More noise adds to less."""
    order = np.random.default_rng(seed).permutation(split.train)
    each = round(len(order) * noise / 2)
    flipped = np.concatenate([order[is_spam[order] == side][:each] for side in (False, True)])
    return split._replace(flipped=frozenset(flipped.tolist()))


def folds(is_spam: Mask, count: int, seed: int, size: int | None = None) -> list[Split]:
    """Stratified folds of the corpus, or of a sample of this size."""
    order = np.random.default_rng(seed).permutation(len(is_spam))[:size]
    fewest = int(np.bincount(is_spam[order], minlength=2).min())
    if fewest < count or fewest * (count - 1) // count < MIN_LESSONS:
        raise UnsuitableError(f"this mail is too small for {count} folds: one class has {fewest} messages")
    parts = StratifiedKFold(count).split(order, is_spam[order])
    return [Split(positions(order[train]), positions(order[test])) for train, test in parts]


def positions(array: NDArray[np.intp]) -> Positions:
    return tuple(array.tolist())
