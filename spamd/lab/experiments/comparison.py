"""Which classifier is best: repeated 1:1 samples, cross-validation, and every threshold."""

import math
from itertools import combinations

import numpy as np
from scipy.stats import ttest_rel
from sklearn.metrics import roc_curve

from spamd.evaluation.measures import missed_when_losing
from spamd.lab.experiments import splits
from spamd.lab.experiments.plan import Plan, Result
from spamd.lab.experiments.tables import AREA, LOST, MISSED, Rate, Row, Table, rates
from spamd.lab.experiments.trials import Lab, Split, Trial, TrialResult

HAM_BUDGETS = (0.01, 0.001)


def samples(lab: Lab, plan: Plan) -> Result:
    drawn = splits.samples(lab.is_spam, plan.repeats, plan.seed)
    method = (
        f"Learn {len(drawn[0].train):,} messages, half of them spam, and test on the other "
        f"{len(drawn[0].test):,}. Mean ± standard deviation of {plan.repeats} random samples."
    )
    return _compare("samples", method, _run(lab, plan, "samples", drawn))


def crossval(lab: Lab, plan: Plan) -> Result:
    folds = splits.folds(lab.is_spam, plan.folds, plan.seed, plan.sample)
    method = (
        f"Stratified {plan.folds}-fold cross-validation on {sum(len(fold.test) for fold in folds):,} "
        "messages. Mean ± standard deviation of the folds."
    )
    return _compare("crossval", method, _run(lab, plan, "folds", folds))


def tradeoff(lab: Lab, plan: Plan) -> Result:
    runs = _run(lab, plan, "samples", splits.samples(lab.is_spam, plan.repeats, plan.seed))
    pooled = {model: TrialResult.pooled(outcomes) for model, outcomes in runs.items()}
    rows = [
        {"model": model, **_budgets(one, plan.repeats), AREA: Rate.of(one.roc_area_above)}
        for model, one in pooled.items()
    ]
    points = [point for model, outcome in pooled.items() for point in _curve(model, outcome)]
    method = f"Move each model's threshold over the pooled test scores of {plan.repeats} samples of 1:1."
    return Result(method, Table("tradeoff", rows), data=Table("curves", points), outcomes=pooled)


def _run(lab: Lab, plan: Plan, what: str, drawn: list[Split]) -> dict[str, list[TrialResult]]:
    return lab.run(what, {model: [Trial(model, split) for split in drawn] for model in plan.models})


def _compare(name: str, method: str, runs: dict[str, list[TrialResult]]) -> Result:
    table = Table(name, [{"model": model, **rates(outcomes)} for model, outcomes in runs.items()])
    tests = [{"model": a, "against": b, **paired_test(runs[a], runs[b])} for a, b in combinations(runs, 2)]
    return Result(method, table, Table("t-tests", tests) if tests else None)


def paired_test(first: list[TrialResult], second: list[TrialResult]) -> Row:
    """Two-sided, on the share of wrong verdicts. Differences that never vary cannot be tested."""
    wrong = np.array([[one.wrong for one in runs] for runs in (first, second)])
    differences = wrong[0] - wrong[1]
    t, p = ttest_rel(*wrong) if np.ptp(differences) > 1e-12 else (math.nan, math.nan)
    return {"difference in wrong %": Rate.of(*differences.tolist()), "t": float(t), "p": float(p)}


def _budgets(pooled: TrialResult, repeats: int) -> Row:
    """Pooling repeats the same ham, so it does not help to measure a smaller share."""
    ham, spam = pooled.ham, pooled.spam
    return {
        f"missed % at {budget:.1%} lost": Rate.of(
            missed_when_losing(budget, ham, spam) if len(ham) / repeats * budget >= 1 else math.nan
        )
        for budget in HAM_BUDGETS
    }


def _curve(model: str, outcome: TrialResult) -> list[Row]:
    points = np.column_stack(roc_curve(outcome.is_spam, outcome.scores)).tolist()
    return [
        {"model": model, "threshold": threshold, LOST: Rate.of(lost), MISSED: Rate.of(1 - caught)}
        for lost, caught, threshold in points
    ]
