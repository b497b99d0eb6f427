import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamd.evaluation.measures import summarise
from spamd.evaluation.protocol import Scored
from spamd.labels import Label

SCORES = st.lists(st.sampled_from([0, 0.25, 0.5, 0.75, 1]), min_size=1, max_size=20)


def run(ham, spam):
    classes = ((Label.HAM, ham), (Label.SPAM, spam))
    return [Scored("", label, score, score >= 0.9) for label, scores in classes for score in scores]


@given(SCORES, SCORES)
def test_the_area_above_the_roc_is_the_share_of_pairs_in_the_wrong_order(ham, spam):
    pairs = [(h > s) + (h == s) / 2 for h in ham for s in spam]
    assert summarise(run(ham, spam)).roc_area_above == pytest.approx(sum(pairs) / len(pairs))


def test_a_run_worked_out_by_hand():
    summary = summarise(run([0.1] * 98 + [0.6, 0.95], [0.5, 0.6, 0.7, 0.99]))
    assert (summary.ham_lost, summary.spam_missed) == (0.01, 0.75)
    assert (summary.missed_at_1_percent, summary.missed_at_01_percent) == (0.5, 0.75)


def test_one_class_gives_only_its_own_figure():
    summary = summarise(run([], [0.5, 1]))
    assert summary.spam_missed == 0.5
    assert all(map(math.isnan, [summary.ham_lost, summary.roc_area_above, summary.missed_at_1_percent]))
