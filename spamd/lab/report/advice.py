"""Turns the experiments' figures into a recommendation of model, policy and threshold, in plain words.

A default is given up only on evidence that chance does not explain.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from spamd.command import COMMAND
from spamd.config import Settings
from spamd.config.model import Kind
from spamd.errors import SpamdError
from spamd.evaluation import calibration
from spamd.lab.experiments.drift import POLICIES
from spamd.lab.experiments.plan import Result
from spamd.lab.experiments.tables import AREA, LOST, MISSED, WRONG
from spamd.lab.experiments.trials import TrialResult
from spamd.lab.report import findings

SIGNIFICANT = 0.05
#: A lost ham is counted as this many missed spam.
HAM_COST = 10
HAM_BUDGET = 0.003
CONFIRM = f"These tests learn only part of the mail: confirm it with `{COMMAND} calibrate`."


class Advice(NamedTuple):
    topic: str
    headline: str
    reason: str
    #: The lines of the config file that follow it.
    config: str = ""


def advise(results: dict[str, Result], settings: Settings, repeats: int) -> Iterator[Advice]:
    samples = results["samples"]
    ours = [kind for kind in Kind if samples.table.where(model=kind)]
    if not ours:
        best = min(samples.table.rows, key=lambda row: row[AREA].mean)["model"]
        reason = f"Of those tried, {best} tells spam from ham best. The daemon runs only blend and chi2."
        yield Advice("Model", "Compare with blend", reason)
        return
    model = Kind.CHI2 if len(ours) > 1 and _chi2_wins(samples) else ours[0]
    yield _model(model, samples)
    yield _policy(model, results.get("drift"))
    yield _threshold(results["tradeoff"].outcomes[model], repeats, settings.thresholds.spam)


def _chi2_wins(samples: Result) -> bool:
    assert samples.detail
    (blend,), (chi2,) = samples.table.where(model=Kind.BLEND), samples.table.where(model=Kind.CHI2)
    (test,) = [row for row in samples.detail.rows if {row["model"], row["against"]} == set(Kind)]
    return test["p"] < SIGNIFICANT and all(chi2[rate].mean < blend[rate].mean for rate in (WRONG, AREA))


def _model(model: Kind, samples: Result) -> Advice:
    (row,) = samples.table.where(model=model)
    reason = f"On mail that it had not seen, it {_mistakes(row[LOST].mean / 100, row[MISSED].mean / 100)}."
    if others := [other for other in samples.table.rows if other is not row]:
        rival = min(others, key=lambda other: other[AREA].mean)
        if rival[AREA].mean < row[AREA].mean:
            why_not = "not clearly" if rival["model"] in list(Kind) else "the daemon cannot run it"
            reason += f" {rival['model']} told spam from ham better, but {why_not}."
        else:
            reason += f" No other model told spam from ham better. The next best was {rival['model']}."
    return Advice("Model", f"Use {model}", reason, f'[model]\nkind = "{model}"')


def _policy(model: Kind, drift: Result | None) -> Advice:
    if drift is None:
        return Advice(
            "Feedback", "Keep the default policy", "This mail could not be split by date to test it."
        )
    runs = {policy: drift.outcomes[f"{model} {policy}"] for policy in POLICIES}
    best = min(runs, key=lambda policy: _cost(runs[policy], HAM_COST))
    gain = _cost(runs["default"], HAM_COST) - _cost(runs[best], HAM_COST)
    if gain <= 2 * math.sqrt(_cost(runs["default"], HAM_COST**2)):  # Errors come as a Poisson count.
        best = "default"
    other, name = ("default", "the default") if best != "default" else ("None", "no feedback")
    reason = (
        f"On later mail it {_mistakes(runs[best].ham_lost, runs[best].spam_missed)}. "
        f"With {name} it {_mistakes(runs[other].ham_lost, runs[other].spam_missed)}."
    )
    config = f'[feedback]\npolicy = "{POLICIES[best].policy}"'
    if best == "default":
        return Advice(
            "Feedback", "Keep the default policy", f"{reason} No policy did clearly better.", config
        )
    return Advice(
        "Feedback", f"Use {POLICIES[best].policy}, unsampled", reason, f"{config}\nsampling = false"
    )


def _cost(run: TrialResult, ham_cost: int) -> float:
    return run.ham_lost * len(run.ham) * ham_cost + run.spam_missed * len(run.spam)


def _threshold(pooled: TrialResult, repeats: int, now: float) -> Advice:
    hams, needed = len(pooled.ham) // repeats, calibration.ham_needed(HAM_BUDGET)
    if hams < needed:
        return _keep(now, f"Each test had only {hams} ham, and tuning it takes at least {needed}.")
    lost = f"At {now} it put {pooled.ham_lost:.2%} of good mail in Junk"
    if calibration.estimate(round(pooled.ham_lost * hams), hams).low <= HAM_BUDGET:
        return _keep(now, f"{lost}, not clearly over the aim of {HAM_BUDGET:.1%}. {CONFIRM}")
    lost += f", over the aim of {HAM_BUDGET:.1%}"
    try:
        raised = calibration.propose(HAM_BUDGET, pooled.ham)
    except SpamdError as error:
        return _keep(now, f"{lost}, but {error}.")
    then = calibration.outcome(raised, pooled.ham, pooled.spam)
    reason = f"{lost}. At {raised} it {_mistakes(then.ham_lost.share, then.spam_missed.share)}. {CONFIRM}"
    return Advice("Threshold", f"Raise it to {raised}", reason, f"[thresholds]\nspam = {raised}")


def _keep(now: float, reason: str) -> Advice:
    return Advice("Threshold", f"Keep {now}", reason, f"[thresholds]\nspam = {now}")


def _mistakes(lost: float, missed: float) -> str:
    return findings.mistakes(100 * lost, 100 * missed)
