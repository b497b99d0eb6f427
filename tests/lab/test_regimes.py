import pytest

from spamd.evaluation.protocol import Prediction
from spamd.lab.classifiers import regimes
from spamd.lab.classifiers.regimes import Regime
from spamd.lab.classifiers.registry import create
from spamd.labels import Label
from tests import samples


class Slow:
    """Takes a message, which is a number, for spam once it has learned it that many times."""

    def __init__(self):
        self.learned = []

    def classify(self, message):
        return Prediction(0, self.learned.count(message) >= message > 0)

    def learn(self, message, label):
        self.learned.append(message)


@pytest.mark.parametrize(
    ("regime", "learned", "cycles"),
    [(Regime.EVERYTHING, [1, 0, 3], 1), (Regime.TOE, [1, 3], 1), (Regime.TUNE, [1, 3, 3, 3], 4)],
)
def test_each_regime_learns_what_it_should(regime, learned, cycles, monkeypatch):
    monkeypatch.setattr(regimes, "MIN_LESSONS", 0)
    model = Slow()
    assert regimes.train(model, [(1, Label.SPAM), (0, Label.HAM), (3, Label.SPAM)], regime) == cycles
    assert model.learned == learned


@pytest.mark.parametrize(
    ("errors", "cycles"),
    [([5, 2, 0], 3), ([5, 6, 7, 7], 4), ([5, 6, 7, 4, 3, 3], 6), (range(99, 0, -1), 15)],
    ids=["at no errors", "not in the first three", "when errors stop falling", "after fifteen"],
)
def test_tune_stops(errors, cycles):
    assert regimes.repeat(iter(errors).__next__, Regime.TUNE, patience=3) == cycles


def test_training_on_errors_gets_the_daemons_model_past_untrained():
    model = create("chi2")
    pairs = ((samples.spam, Label.SPAM), (samples.ham, Label.HAM))
    regimes.train(
        model, [(model.prepare(write(n)), label) for n in range(30) for write, label in pairs], Regime.TOE
    )
    assert model.classify(model.prepare(samples.spam(99))).spam
