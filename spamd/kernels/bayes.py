# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""The counts and sums of the two naive Bayes members.

A row of `counts` has the lessons of ham and of spam that had a feature. There is a power of two of rows.
"""

import cython
from cython.cimports.native import (
    MAX_CLUES,
    Hashes,
    Odds,
    OutFloats,
    OutPairs,
    OutRows,
    Pairs,
    Places,
    Rows,
    Totals,
    exp,
    f32,
    index,
    log,
    logf,
    sqrt,
    u32,
)


@cython.cfunc
@cython.inline
def _odds(ham: f32, spam: f32, ratio: f32) -> f32:
    """Robinson's estimate. `ratio` is of spam lessons to ham."""
    seen: f32 = ham + spam
    prior: f32 = 0.45 / 2 * (spam + ham * ratio) + 1e-20
    return (prior + seen * spam) / (prior + seen * ham * ratio)


@cython.final
@cython.cclass
class Rates:
    """Estimates a feature's rate in each class. A class of few lessons borrows from the rate in both."""

    _ham: f32
    _spam: f32
    _borrowed: f32
    _floor: f32

    def __init__(self, hams: f32, spams: f32, borrowed: f32, strength: f32) -> None:
        self._ham, self._spam = 1 / (hams + borrowed), 1 / (spams + borrowed)
        self._borrowed, self._floor = borrowed / (hams + spams), strength / (hams + spams)

    @cython.cfunc
    def log_odds(self, ham: f32, spam: f32) -> f32:
        both: f32 = (ham + spam) * self._borrowed
        return logf(((spam + both) * self._spam + self._floor) / ((ham + both) * self._ham + self._floor))


def count(counts: OutRows, hashes: Hashes, start: index, side: index, weight: f32) -> None:
    mask: u32 = len(counts) - 1
    at: index
    for at in range(start, len(hashes)):
        counts[hashes[at] >> 1 & mask, side] += weight


def log_odds(
    counts: Rows,
    hashes: Hashes,
    start: index,
    rates: Rates,
    handicap: float,
    own_ham: f32 = 0,
    own_spam: f32 = 0,
) -> tuple[float, int, int]:
    """Of the features from `start` on, or of their spammiest passage less a handicap. Also its bounds.

    `own_ham` and `own_spam` are taken off each count, which scores a lesson as if it had not been learned.
    """
    mask: u32 = len(counts) - 1
    size: index = max(32, (len(hashes) - start) // 64 + 1)
    blocks: index = (len(hashes) - start + size - 1) // size
    at: index
    first: index
    last: index
    totals = cython.declare(Totals)
    totals[0] = 0
    for last in range(blocks):
        totals[last + 1] = totals[last]
        for at in range(start + last * size, min(start + (last + 1) * size, len(hashes))):
            row = hashes[at] >> 1 & mask
            ham, spam = max(counts[row, 0] - own_ham, 0), max(counts[row, 1] - own_spam, 0)
            totals[last + 1] += rates.log_odds(ham, spam)
    best: float = totals[blocks] / sqrt(len(hashes) - start + 10)
    begin: index = start
    end: index = len(hashes)
    for first in range(blocks):
        for last in range(first + 3, blocks):
            passage = (totals[last] - totals[first]) / sqrt((last - first) * size + 10) - handicap
            if passage > best:
                best, begin, end = passage, start + first * size, start + last * size
    return best, begin, end


def credit(
    counts: Rows, hashes: Hashes, start: index, end: index, rates: Rates, factor: f32, into: OutFloats
) -> None:
    """Add each feature's part of the log-odds, times a factor."""
    mask: u32 = len(counts) - 1
    at: index
    factor /= sqrt(end - start + 10)
    for at in range(start, end):
        row = hashes[at] >> 1 & mask
        into[at] += factor * rates.log_odds(counts[row, 0], counts[row, 1])


def count_words(counts: OutPairs, hashes: Hashes, start: index, side: index) -> None:
    mask: u32 = len(counts) - 1
    at: index
    for at in range(start, len(hashes)):
        row = hashes[at] >> 1 & mask
        # Two words of one mail may share a row.
        if hashes[at] & 1 and counts[row, side] < 0xFFFF:
            counts[row, side] += 1


def chi_squared(
    counts: Pairs, hashes: Hashes, start: index, ratio: f32, into: OutFloats | None = None
) -> float:
    """SpamBayes' score of the single words, with its constants. `into` gets the clues' log-odds."""
    mask: u32 = len(counts) - 1
    at: index
    found: index = 0
    odds = cython.declare(Odds)
    places = cython.declare(Places)
    for at in range(start, len(hashes)):
        if hashes[at] & 1:
            row = hashes[at] >> 1 & mask
            odds[found], places[found] = _odds(counts[row, 0], counts[row, 1], ratio), at
            found += not 1 / 1.5 < odds[found] < 1.5
    clues: index = min(found, MAX_CLUES)
    if found > clues:
        _strongest_first(odds, places, found, clues)
    not_ham: float = 0
    not_spam: float = 0
    for at in range(clues):
        both = logf(1 + odds[at])
        not_ham, not_spam = not_ham + both - logf(odds[at]), not_spam + both
        if into is not None:
            into[places[at]] += logf(odds[at])
    return min(max((1 + _tail(not_ham, clues) - _tail(not_spam, clues)) / 2, 0.0), 1.0)


@cython.cfunc
def _strongest_first(odds: Odds, places: Places, found: index, wanted: index) -> None:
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
def _strength(odds: f32) -> f32:
    return max(odds, 1 / odds)


@cython.cfunc
def _tail(mean: float, clues: index) -> float:
    """The tail of a chi-squared with 2n degrees of freedom is the sum of n Poisson terms."""
    at: index
    term: float = 1
    total: float = 0
    for at in range(clues):
        total += term
        term *= mean / (at + 1)
    return exp(log(total) - mean) if clues else 0.0
