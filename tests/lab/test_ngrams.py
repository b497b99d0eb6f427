import math

import pytest

from spamd.lab.classifiers.registry import create
from spamd.labels import Label


def score(name, text):
    model = create(name)
    for label, body in ((Label.SPAM, "free cash now"), (Label.SPAM, "free free"), (Label.HAM, "cash free")):
        model.learn(model.prepare(f"\n{body}".encode()), label)
    return model.classify(model.prepare(f"\n{text}".encode())).score


# Smoothed priors are 3:2. Each factor is (count + 1) / (phrases seen in the class + distinct phrases).
@pytest.mark.parametrize(
    ("name", "spam", "ham"),
    [
        # free, cash, now
        ("ngram-1", 3 * 2 * 2 / (4 + 3) ** 3, 2 * 2 * 1 / (2 + 3) ** 3),
        # and "free cash", "cash now"; the lessons also hold "free free" and "cash free"
        ("ngram-2", 3 * 2 * 2 * 2 * 2 / (7 + 7) ** 5, 2 * 2 / (3 + 7) ** 5),
        # and "free cash now"
        ("ngram-3", 3 * 2 * 2 * 2 * 2 * 2 / (8 + 8) ** 6, 2 * 2 / (3 + 8) ** 6),
    ],
)
def test_log_odds_match_a_worked_example(name, spam, ham):
    assert score(name, "FREE cash, now! unheard") == pytest.approx(math.log(3 * spam / (2 * ham)))


def test_a_message_without_words_gets_the_prior():
    assert score("ngram-3", "") == pytest.approx(math.log(3 / 2))
