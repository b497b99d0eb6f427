import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamd.errors import SpamdError
from spamd.evaluation.calibration import estimate, ham_needed, propose


def test_the_proposal_loses_the_share_asked_for_of_new_ham():
    """Scores are uniform from 0.5 to 1, so a threshold's true loss is known."""
    rng = np.random.default_rng(0)
    losses = [2 * (1 - propose(0.01, np.sort(rng.uniform(0.5, 1, 499)))) for _ in range(1000)]
    assert 0.009 < np.mean(losses) <= 0.0103


@given(st.lists(st.floats(0, 1, exclude_max=True), min_size=1, max_size=50), st.floats(0.001, 0.99))
def test_the_proposal_never_loses_more_of_the_lessons_than_asked(ham, share):
    threshold = propose(share, np.sort(ham))
    assert 0.5 <= threshold <= 1
    assert sum(score >= threshold for score in ham) <= share * len(ham)


@pytest.mark.parametrize(("score", "threshold"), [(0.8312, 0.84), (0.9, 0.901), (0.9991234, 0.99913)])
def test_the_proposal_is_a_short_number(score, threshold):
    assert propose(0.001, np.array([0.1, score])) == threshold


def test_no_threshold_is_proposed_when_ham_scores_1():
    with pytest.raises(SpamdError, match="lessons suspects"):
        propose(0.001, np.array([0.1, 1.0]))


def test_a_share_of_one_in_a_thousand_takes_999_ham():
    assert ham_needed(0.001) == 999


@pytest.mark.parametrize(("errors", "of", "low", "high"), [(0, 100, 0, 0.0370), (10, 100, 0.0552, 0.1744)])
def test_the_interval_is_wilsons(errors, of, low, high):
    found = estimate(errors, of)
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-4)
