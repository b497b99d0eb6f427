# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""The sums and AdaGrad steps of a logistic regression that is cross-validated as it learns.

A row of `folds` has a feature's weight in each of seven models, and then its sum of squared gradients.
Each lesson is kept from one of the models. `weights` has their mean, which is what scoring reads.
The features are two runs of `hashes`, cut at `middle`. Each run is scaled by the root of its length, so
that a long one weighs no more than a short one. Tables have a power of two of rows.
"""

import cython
from cython.cimports.native import (
    FOLDS,
    Errors,
    Floats,
    Hashes,
    OutFloats,
    OutRows,
    Rows,
    exp,
    f32,
    index,
    memset,
    sqrtf,
    u32,
)

#: The numbers in a row of `folds`.
WIDTH = FOLDS + 1


@cython.cfunc
@cython.inline
def _scale(count: index) -> f32:
    return 1 / sqrtf(count + 10)


def sums(
    weights: Floats, hashes: Hashes, start: index, middle: index, end: index, familiar: index
) -> tuple[float, float, float]:
    """Of each run. Also the share of the features from `familiar` on that have been learned."""
    mask: u32 = len(weights) - 1
    known: index = 0
    at: index
    one: f32 = 0
    two: f32 = 0
    for at in range(start, middle):
        one += weights[hashes[at] >> 1 & mask]
    for at in range(middle, end):
        two += weights[hashes[at] >> 1 & mask]
    for at in range(familiar, end):
        known += weights[hashes[at] >> 1 & mask] != 0
    return one * _scale(middle - start), two * _scale(end - middle), known / max(1.0, end - familiar)


def held_out(
    folds: Rows, hashes: Hashes, start: index, middle: index, end: index, familiar: index, fold: index
) -> tuple[float, float, float]:
    """The same, by the model that this fold was kept from."""
    mask: u32 = len(folds) - 1
    known: index = 0
    at: index
    one: f32 = 0
    two: f32 = 0
    for at in range(start, middle):
        one += folds[hashes[at] >> 1 & mask, fold]
    for at in range(middle, end):
        two += folds[hashes[at] >> 1 & mask, fold]
    for at in range(familiar, end):
        known += folds[hashes[at] >> 1 & mask, fold] != 0
    return one * _scale(middle - start), two * _scale(end - middle), known / max(1.0, end - familiar)


def credit(weights: Floats, hashes: Hashes, start: index, end: index, factor: f32, into: OutFloats) -> None:
    """Add each feature's part of one run's sum, times a factor."""
    mask: u32 = len(weights) - 1
    at: index
    factor *= _scale(end - start)
    for at in range(start, end):
        into[at] += weights[hashes[at] >> 1 & mask] * factor


def step(
    folds: OutRows,
    weights: OutFloats,
    hashes: Hashes,
    start: index,
    middle: index,
    end: index,
    spam: bool,
    weight: f32,
    fold: index,
    rate: f32,
    damping: f32,
    margin: f32,
    least_error: f32,
) -> None:
    mask: u32 = len(weights) - 1
    one: f32 = _scale(middle - start)
    two: f32 = _scale(end - middle)
    at: index
    model: index
    totals = cython.declare(Errors)
    errors = cython.declare(Errors)
    memset(totals, 0, 4 * (FOLDS + 1))
    for at in range(start, end):
        row, scale = hashes[at] >> 1 & mask, one if at < middle else two
        for model in range(FOLDS + 1):
            totals[model] += folds[row, model] * scale
    mean: f32 = 0
    square: f32 = 0
    sign: f32 = 1 if spam else -1
    for model in range(FOLDS):
        errors[model] = 0 if model == fold else sign * weight / (1 + exp(sign * totals[model] - margin))
        mean += errors[model] / FOLDS
        square += errors[model] * errors[model] / (FOLDS - 1)
    errors[FOLDS] = 0
    if square < least_error * least_error:
        return
    for at in range(start, end):
        row, scale = hashes[at] >> 1 & mask, one if at < middle else two
        squares: f32 = folds[row, FOLDS] + square * scale * scale
        size: f32 = rate * scale / sqrtf(squares + damping)
        for model in range(FOLDS + 1):
            folds[row, model] += size * errors[model]
        folds[row, FOLDS] = squares
        weights[row] += size * mean
