# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""The sums and AdaGrad steps of a logistic regression that is cross-validated as it learns.

A mail's features are two runs of its hashes, cut at `middle`. Each run is scaled by the root of its length,
so that a long one weighs no more than a short one. `bounds` are their start, middle and end, and the
first of the features that show how familiar a mail is. Tables have a power of two of rows.
"""

import cython
from cython.cimports.native import (
    FOLDS,
    ConstF32s,
    Errors,
    Floats,
    OutFloats,
    OutRows,
    as_f32,
    as_u32,
    exp,
    f32,
    index,
    memset,
    prefetch,
    sqrtf,
    u32,
)

#: The numbers in a row of `Folds`.
WIDTH = FOLDS + 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _scale(count: index) -> f32:
    return 1 / sqrtf(count + 10)


@cython.cfunc
@cython.inline
def _sums(
    weights: ConstF32s, width: index, mask: u32, packed: bytes, bounds: tuple[int, ...]
) -> tuple[float, ...]:
    start: index
    middle: index
    end: index
    familiar: index
    at: index
    start, middle, end, familiar = bounds
    hashes = as_u32(packed)
    known: index = 0
    one: f32 = 0
    two: f32 = 0
    prefetch(weights, 32 * width, mask, hashes, start, end)
    for at in range(start, middle):
        one += weights[(hashes[at] >> 1 & mask) * width]
    for at in range(middle, end):
        two += weights[(hashes[at] >> 1 & mask) * width]
    for at in range(familiar, end):
        known += weights[(hashes[at] >> 1 & mask) * width] != 0
    return one * _scale(middle - start), two * _scale(end - middle), known / max(1.0, end - familiar)


@cython.final
@cython.cclass
class Weights:
    """What scoring reads: the mean of the folds' models."""

    _weights: Floats

    def __init__(self, weights: Floats) -> None:
        self._weights = weights

    def sums(self, packed: bytes, bounds: tuple[int, ...]) -> tuple[float, ...]:
        """Of each run. Also the share of the features that show familiarity which have been learned."""
        return _sums(cython.address(self._weights[0]), 1, len(self._weights) - 1, packed, bounds)

    def credit(self, packed: bytes, start: index, end: index, factor: f32, into: bytearray) -> None:
        """Add each feature's part of one run's sum, times a factor."""
        weights, hashes, parts = self._weights, as_u32(packed), as_f32(into)
        mask: u32 = len(weights) - 1
        at: index
        factor *= _scale(end - start)
        for at in range(start, end):
            parts[at] += weights[hashes[at] >> 1 & mask] * factor


@cython.final
@cython.cclass
class Folds:
    """A row has a feature's weight in each of seven models, and then its sum of squared gradients.

    Each lesson is kept from the model of its own fold.
    """

    _folds: OutRows
    _weights: OutFloats
    _rate: f32
    _damping: f32
    _margin: f32
    _least_error: f32

    def __init__(
        self, folds: OutRows, weights: OutFloats, rate: f32, damping: f32, margin: f32, least_error: f32
    ) -> None:
        self._folds, self._weights = folds, weights
        self._rate, self._damping, self._margin, self._least_error = rate, damping, margin, least_error

    def held_out(self, packed: bytes, bounds: tuple[int, ...], fold: index) -> tuple[float, ...]:
        """`Weights.sums`, by the model that this fold was kept from."""
        return _sums(cython.address(self._folds[0, fold]), FOLDS + 1, len(self._folds) - 1, packed, bounds)

    def step(self, packed: bytes, bounds: tuple[int, ...], spam: bool, weight: f32, fold: index) -> None:
        start: index
        middle: index
        end: index
        at: index
        model: index
        row: index
        start, middle, end, _ = bounds
        folds, weights, hashes = cython.address(self._folds[0, 0]), self._weights, as_u32(packed)
        mask: u32 = len(weights) - 1
        one, two = _scale(middle - start), _scale(end - middle)
        totals = cython.declare(Errors)
        errors = cython.declare(Errors)
        memset(totals, 0, 4 * (FOLDS + 1))
        prefetch(folds, 32 * (FOLDS + 1), mask, hashes, start, end)
        for at in range(start, end):
            row, scale = (hashes[at] >> 1 & mask) * (FOLDS + 1), one if at < middle else two
            for model in range(FOLDS + 1):
                totals[model] += folds[row + model] * scale
        mean: f32 = 0
        square: f32 = 0
        sign: f32 = 1 if spam else -1
        for model in range(FOLDS):
            errors[model] = (
                0 if model == fold else sign * weight / (1 + exp(sign * totals[model] - self._margin))
            )
            mean += errors[model] / FOLDS
            square += errors[model] * errors[model] / (FOLDS - 1)
        errors[FOLDS] = 0
        if square < self._least_error * self._least_error:
            return
        # AdaGrad would cancel a weight on the gradient alone.
        rate, damping = self._rate * weight, self._damping
        prefetch(cython.address(weights[0]), 32, mask, hashes, start, end)
        for at in range(start, end):
            slot, scale = hashes[at] >> 1 & mask, one if at < middle else two
            row = slot * (FOLDS + 1)
            squares: f32 = folds[row + FOLDS] + square * scale * scale
            size: f32 = rate * scale / sqrtf(squares + damping)
            for model in range(FOLDS + 1):
                folds[row + model] += size * errors[model]
            folds[row + FOLDS] = squares
            weights[slot] += size * mean
