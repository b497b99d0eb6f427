# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""The counts and sums of naive Bayes on words and pairs."""

import cython
from cython.cimports.native import (
    OutRows,
    Rows,
    Totals,
    as_f32,
    as_u32,
    f32,
    index,
    logf,
    prefetch,
    sqrt,
    u32,
)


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
    @cython.inline
    @cython.exceptval(check=False)
    def log_odds(self, ham: f32, spam: f32) -> f32:
        both: f32 = (ham + spam) * self._borrowed
        return logf(((spam + both) * self._spam + self._floor) / ((ham + both) * self._ham + self._floor))


@cython.final
@cython.cclass
class Counts:
    """A row has the lessons of ham and of spam that had a feature. There is a power of two of rows."""

    _counts: Rows

    def __init__(self, counts: Rows) -> None:
        self._counts = counts

    def log_odds(
        self,
        packed: bytes,
        start: index,
        end: index,
        rates: Rates,
        handicap: float,
        own_ham: f32 = 0,
        own_spam: f32 = 0,
    ) -> tuple[float, int, int]:
        """Of some features, or of their spammiest passage less a handicap. Also its bounds.

        `own_ham` and `own_spam` are taken off each count, which scores a lesson as if it were not learned.
        """
        counts, hashes = self._counts, as_u32(packed)
        mask: u32 = len(counts) - 1
        size: index = max(32, (end - start) // 64 + 1)
        blocks: index = (end - start + size - 1) // size
        at: index
        first: index
        last: index
        totals = cython.declare(Totals)
        prefetch(cython.address(counts[0, 0]), 64, mask, hashes, start, end)
        totals[0] = 0
        for last in range(blocks):
            totals[last + 1] = totals[last]
            for at in range(start + last * size, min(start + (last + 1) * size, end)):
                row = hashes[at] >> 1 & mask
                ham, spam = counts[row, 0] - own_ham, counts[row, 1] - own_spam
                totals[last + 1] += rates.log_odds(max(ham, 0), max(spam, 0))
        best: float = totals[blocks] / sqrt(end - start + 10)
        begin: index = start
        for first in range(blocks):
            for last in range(first + 3, blocks):
                passage = (totals[last] - totals[first]) / sqrt((last - first) * size + 10) - handicap
                if passage > best:
                    best, begin, end = passage, start + first * size, start + last * size
        return best, begin, end

    def credit(
        self, packed: bytes, start: index, end: index, rates: Rates, factor: f32, into: bytearray
    ) -> None:
        """Add each feature's part of the log-odds, times a factor."""
        counts, hashes, parts = self._counts, as_u32(packed), as_f32(into)
        mask: u32 = len(counts) - 1
        at: index
        factor /= sqrt(end - start + 10)
        for at in range(start, end):
            row = hashes[at] >> 1 & mask
            parts[at] += factor * rates.log_odds(counts[row, 0], counts[row, 1])


def count(counts: OutRows, packed: bytes, start: index, end: index, side: index, weight: f32) -> None:
    hashes = as_u32(packed)
    mask: u32 = len(counts) - 1
    at: index
    for at in range(start, end):
        counts[hashes[at] >> 1 & mask, side] += weight
