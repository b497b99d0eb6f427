# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""The counts and sums of SpamBayes, with its constants. It reads single words and traits, and no pairs."""

import cython
from cython.cimports.native import (
    MAX_CLUES,
    OutPairs,
    Pairs,
    PerFeature,
    Places,
    as_f32,
    as_u32,
    exp,
    f32,
    index,
    log,
    logf,
    u32,
)


@cython.final
@cython.cclass
class Counts:
    """A row has the lessons of ham and of spam that had a word. There is a power of two of rows."""

    _counts: Pairs

    def __init__(self, counts: Pairs) -> None:
        self._counts = counts

    def probability(self, packed: bytes, end: index, ratio: f32, into: bytearray | None = None) -> float:
        """`ratio` is of spam lessons to ham. `into` gets the clues' log-odds."""
        counts, hashes = self._counts, as_u32(packed)
        mask: u32 = len(counts) - 1
        at: index
        words: index = 0
        found: index = 0
        odds = cython.declare(PerFeature)
        places = cython.declare(Places)
        # No step waits for a count, so the counts come from memory side by side.
        for at in range(end):
            places[words] = at
            words += hashes[at] & 1
        for at in range(words):
            row = hashes[places[at]] >> 1 & mask
            odds[at] = _odds(counts[row, 0], counts[row, 1], ratio)
        for at in range(words):
            odds[found], places[found] = odds[at], places[at]
            found += _strength(odds[at]) >= 1.5
        clues: index = min(found, MAX_CLUES)
        if found > clues:
            _strongest_first(odds, places, found, clues)
        not_ham: float = 0
        not_spam: float = 0
        for at in range(clues):
            both, own = logf(1 + odds[at]), logf(odds[at])
            not_ham, not_spam = not_ham + both - own, not_spam + both
            if into is not None:
                as_f32(into)[places[at]] += own
        return min(max((1 + _tail(not_ham, clues) - _tail(not_spam, clues)) / 2, 0.0), 1.0)


def count(counts: OutPairs, packed: bytes, start: index, end: index, side: index) -> None:
    hashes = as_u32(packed)
    mask: u32 = len(counts) - 1
    at: index
    for at in range(start, end):
        row = hashes[at] >> 1 & mask
        # Two words of one mail may share a row.
        if hashes[at] & 1 and counts[row, side] < 0xFFFF:
            counts[row, side] += 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _odds(ham: f32, spam: f32, ratio: f32) -> f32:
    """Robinson's estimate."""
    seen: f32 = ham + spam
    prior: f32 = 0.45 / 2 * (spam + ham * ratio) + 1e-20
    return (prior + seen * spam) / (prior + seen * ham * ratio)


@cython.cfunc
@cython.exceptval(check=False)
def _strongest_first(odds: PerFeature, places: Places, found: index, wanted: index) -> cython.void:
    """Hoare's selection: move to the front the wanted number that are furthest from even."""
    low: index = 0
    high: index = found - 1
    while low < high:
        pivot, left, right = _strength(odds[wanted]), low, high
        while left <= right:
            while _strength(odds[left]) > pivot:
                left += 1
            while _strength(odds[right]) < pivot:
                right -= 1
            if left <= right:
                odds[left], odds[right] = odds[right], odds[left]
                places[left], places[right] = places[right], places[left]
                left, right = left + 1, right - 1
        low, high = left if right < wanted else low, right if wanted < left else high


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _strength(odds: f32) -> f32:
    return max(odds, 1 / odds)


@cython.cfunc
@cython.exceptval(check=False)
def _tail(mean: float, clues: index) -> float:
    """The tail of a chi-squared with 2n degrees of freedom is the sum of n Poisson terms."""
    at: index
    term: float = 1
    total: float = 0
    for at in range(clues):
        total += term
        term *= mean / (at + 1)
    return exp(log(total) - mean) if clues else 0.0
