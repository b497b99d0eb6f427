"""Seeded, shortened runs of benchmarks/accuracy.py, so that no change costs accuracy unnoticed."""

import pytest

from benchmarks.trials import corrections, ledgers, padding, skew, streams, verdicts
from benchmarks.trials.corpora import CORPORA
from spamd.labels import Source


@pytest.fixture(scope="module")
def corpora(corpus):
    indexes = [corpus(name) for name in CORPORA]
    return indexes[0].parents[1]


def assert_met(figures, count, slack=1.0):
    """`slack` widens the upper limits: one seed, or another processor's rounding, moves a few messages."""
    aimed = [figure for figure in figures if figure.at_most is not None or figure.at_least is not None]
    assert len(aimed) == count
    widened = [figure._replace(at_most=figure.at_most and figure.at_most * slack) for figure in aimed]
    assert [figure for figure in widened if not figure.is_met] == []


def test_online_accuracy_holds(corpora):
    assert_met(streams.online(corpora), 6, slack=1.15)


def test_verdicts_on_modern_mail_hold(corpora):
    assert_met(verdicts.modern(corpora), 15, slack=1.2)


def test_wrong_feedback_does_not_spoil_the_model(corpora):
    assert_met(streams.feedback(corpora, seeds=1, least_noise=0.024), 4, slack=1.15)


def test_a_correction_takes_effect_at_once_and_harms_no_other_mail(corpora):
    assert_met(corrections.corrections(corpora, limit=10, sources=[Source.MOVE]), 12, slack=2)


def test_padding_does_not_hide_spam(corpora):
    missed = {figure.what: figure.share for figure in padding.padding(corpora, spams=40, peers=[])}
    assert len(missed) == 17
    assert {case: share for case, share in missed.items() if share > 1 / 40} == {}


def test_unbalanced_lessons_do_not_swing_the_verdicts(corpora):
    assert_met(skew.unbalanced(corpora, orders=["mixed"]), 4)


def test_the_model_does_not_learn_the_date(corpora):
    assert_met(skew.dates(corpora, lessons=1000), 2)


def test_suspects_are_mostly_the_flipped_labels_and_most_of_them(corpora):
    assert_met(ledgers.suspects(corpora, seeds=1), 2)
