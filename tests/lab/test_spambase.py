import math

import numpy as np
import pytest
from scipy.io.arff import loadarff

from spamd.lab.classifiers import spambase_features as features
from spamd.lab.classifiers.registry import create
from spamd.labels import Label


def trained(name, spam, ham):
    model = create(name)
    for label, profiles in ((Label.SPAM, spam), (Label.HAM, ham)):
        for profile in profiles:
            model.learn(profile, label)
    return model


def test_a_profile_holds_percentages_and_runs_of_capitals():
    assert features.profile("FREE Cash, free $$!!") == pytest.approx(
        {
            "free": 200 / 3,
            "cash": 100 / 3,
            ",": 5,
            "$": 10,
            "!": 10,
            "capital_run_length_average": 2.5,
            "capital_run_length_longest": 4,
            "capital_run_length_total": 5,
        }
    )


def test_headers_are_not_looked_at():
    assert create("spambase-nb").prepare(b"Subject: FREE!\nFrom: a@b.example\n\nhello") == {"hello": 100}


def test_bins_are_absent_and_thirds_of_the_rest():
    values = np.array([[0, 0, 0, 1, 2, 3, 4, 5, 60.0]]).T
    assert features.Columns.fit(["x"], values).bins(values).ravel().tolist() == [0, 0, 0, 1, 1, 2, 2, 3, 3]


def test_naive_bayes_matches_a_worked_example():
    model = trained("spambase-nb", [{"free": 1}] * 3 + [{}], [{"free": 1}] + [{}] * 5)
    # Priors 4:6, and one pseudo-count for each of four bins.
    assert model.classify({"free": 1}).score == pytest.approx(math.log(4 / 6 * (4 / 8) / (2 / 10)))
    assert model.classify({}).score == pytest.approx(math.log(4 / 6 * (2 / 8) / (6 / 10)))


def test_logistic_regression_finds_the_odds_in_the_data():
    model = trained("spambase-logistic", [{"free": 1}] * 30 + [{}] * 10, [{"free": 1}] * 10 + [{}] * 50)
    assert model.classify({"free": 1}).score == pytest.approx(math.log(30 / 10), abs=0.1)
    assert model.classify({}).score == pytest.approx(math.log(10 / 50), abs=0.1)


def test_only_the_perceptron_learns_exclusive_or():
    a, b = ({f"{letter}{n}": 1 for n in range(10)} for letter in "ab")
    cases = [a, b, a | b, {}]
    verdicts = {}
    for name in ("spambase-mlp", "spambase-logistic"):
        model = trained(name, cases[:2] * 12, cases[2:] * 12)
        verdicts[name] = [model.classify(case).spam for case in cases]
        if name == "spambase-mlp":
            assert [layer.shape for layer in model.model.coefs_] == [(20, 10), (10, 1)]
    assert verdicts["spambase-mlp"] == [True, True, False, False] != verdicts["spambase-logistic"]


def test_forward_selection_takes_only_what_helps():
    # By feature and lesson: the first and last are right about half each, and the second is wrong about all.
    support = np.array([[1, 1, 0, 0], [-1, -1, -1, -1], [0, 0, 0, 0], [0, 0, 1, 0.5]], np.float32)
    assert features.forward(support) == [0, 3]


def test_backward_elimination_keeps_a_telling_word_among_many():
    dice = np.random.default_rng(0)
    noise = [{f"w{n}": 1.0 for n in range(90) if dice.random() < 0.3} for _ in range(200)]
    lessons = [
        (one | {"bitcoin": 1.0}, Label.SPAM) if n % 2 else (one, Label.HAM) for n, one in enumerate(noise)
    ]
    names = features.select(lessons).names
    assert len(names) == 62
    assert "bitcoin" in names


def test_arff_can_be_read_whatever_the_words(tmp_path):
    lessons = [(features.profile("grüße '{%,"), Label.SPAM), (features.profile("hello"), Label.HAM)]
    (tmp_path / "mail.arff").write_text("\n".join(features.arff(lessons)), "ascii")
    data, _ = loadarff(tmp_path / "mail.arff")
    assert data["word_freq_gr_fc__df_e"].tolist() == [100, 0]
    assert data["char_freq_25"].tolist() == [10, 0]
    assert data["class"].tolist() == [b"spam", b"ham"]
