"""The compiled loops, beside the same sums in numpy."""

import numpy as np
import pytest

from spamd.kernels import bayes, chi2, regression

HASHES = np.arange(1, 1024, 2, dtype=np.uint32).tobytes()  # A word for each of 512 rows.


@pytest.mark.parametrize("seed", range(5))
def test_chi_squared_uses_the_150_strongest_words(seed):
    counts = np.random.default_rng(seed).integers(1, 30, (512, 2)).astype(np.uint16)
    seen = counts.sum(1)
    chance = (0.45 / 2 + counts[:, 1]) / (0.45 + seen)
    parts = bytearray(len(HASHES))
    chi2.Counts(counts).probability(HASHES, 512, 1.0, parts)
    weights = np.frombuffer(parts, np.float32)
    strongest = np.sort(np.abs(np.log(chance / (1 - chance))))[-150:]
    assert np.sort(np.abs(weights[weights != 0])) == pytest.approx(strongest, rel=1e-4)


def test_naive_bayes_can_leave_a_lesson_out():
    counts, rates = (
        np.random.default_rng(0).integers(0, 9, (512, 2)).astype(np.float32),
        bayes.Rates(20, 20, 5, 0.2),
    )
    before = bayes.Counts(counts).log_odds(HASHES, 100, 512, rates, 10)
    bayes.count(counts, HASHES, 100, 512, 1, 0.5)
    assert bayes.Counts(counts).log_odds(HASHES, 100, 512, rates, 10)[0] > before[0] + 1
    assert bayes.Counts(counts).log_odds(HASHES, 100, 512, rates, 10, 0, 0.5) == before


def test_a_spammy_passage_stands_for_the_whole():
    counts = np.tile(np.array([9, 0], np.float32), (512, 1))
    counts[128:256] = 0, 9
    log_odds, start, end = bayes.Counts(counts).log_odds(HASHES, 0, 512, bayes.Rates(20, 20, 5, 0.2), 10)
    assert (log_odds > 0, start, end) == (True, 128, 256)


def test_a_regression_keeps_a_lesson_from_its_own_fold_alone():
    folds, weights = np.zeros((512, regression.WIDTH), np.float32), np.zeros(512, np.float32)
    learning = regression.Folds(folds, weights, 0.3, 1e-5, 1, 0.005)
    learning.step(HASHES, (0, 100, 300, 0), True, 1, 2)
    by_fold = [learning.held_out(HASHES, (0, 100, 300, 0), fold) for fold in range(regression.WIDTH - 1)]
    assert [min(one) > 0 for one in by_fold] == [True, True, False, True, True, True, True]
    mean = regression.Weights(weights).sums(HASHES, (0, 100, 300, 0))[:2]
    assert list(mean) == pytest.approx(np.mean(by_fold, 0)[:2].tolist(), rel=1e-4)
    assert regression.Weights(weights).sums(HASHES, (0, 100, 400, 200))[2] == 0.5
