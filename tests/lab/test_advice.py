import tomllib

import msgspec
import numpy as np
import pytest

from spamd.config import Settings
from spamd.lab.experiments.comparison import paired_test
from spamd.lab.experiments.drift import POLICIES
from spamd.lab.experiments.plan import Result
from spamd.lab.experiments.tables import Table, rates
from spamd.lab.experiments.trials import TrialResult
from spamd.lab.report.advice import advise

HAM, SPAM = 2000, 1000


def outcome(lost, missed):
    scores = np.repeat([0.1, 0.99, 0.05, 0.9999], [HAM - lost, lost, missed, SPAM - missed])
    return TrialResult(np.arange(HAM + SPAM) >= HAM, scores, scores > 0.5)


def recommended(blend=(2, 3, 4), chi2=(9, 20, 12), noham=(4, 20), lost=2):
    """The settings that it advises, given the spam missed in each sample and the errors under drift."""
    runs = {name: [outcome(0, n) for n in missed] for name, missed in (("blend", blend), ("chi2", chi2))}
    table = Table("", [{"model": name, **rates(runs[name])} for name in runs])
    tests = Table("", [{"model": "blend", "against": "chi2", **paired_test(*runs.values())}])
    errors = dict.fromkeys(POLICIES, (4, 20)) | {"NoHamTOE": noham}
    results = {
        "samples": Result("", table, tests),
        "drift": Result("", table, outcomes={f"{m} {p}": outcome(*errors[p]) for m in runs for p in errors}),
        "tradeoff": Result("", table, outcomes=dict.fromkeys(runs, outcome(lost, 5))),
    }
    config = "\n".join(one.config for one in advise(results, Settings(), repeats=1))
    return msgspec.convert(tomllib.loads(config), Settings)


@pytest.mark.parametrize("luck", [{}, {"chi2": (1, 4, 2)}, {"noham": (3, 15)}, {"lost": 8}])
def test_defaults_stand_against_differences_that_chance_explains(luck):
    assert recommended(**luck) == Settings()


def test_a_clearly_better_model_is_recommended():
    assert recommended(blend=(30, 31, 33), chi2=(2, 4, 3)).model.kind == "chi2"


def test_a_clearly_better_policy_is_recommended():
    assert recommended(noham=(0, 5)).feedback.policy == "noham-toe"


def test_a_threshold_that_loses_too_much_ham_is_raised_just_above_it():
    assert 0.99 < recommended(lost=30).thresholds.spam <= 0.991
