"""Threshold: good mail put in Junk against spam missed, from the site's own lessons."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from spamd.errors import SpamdError
from spamd.evaluation import calibration
from spamd.evaluation.measures import Scores
from spamd.web import charts, flow, forms, work
from spamd.web.context import console, log_action, settings
from spamd.web.worker import Finished

routes = Blueprint("threshold", __name__, url_prefix="/threshold")

_TITLE = "Scoring the lessons"
_GOALS = {"0.01": "1 in 100", "0.001": "1 in 1,000", "0.0001": "1 in 10,000"}
_LISTED = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)


@routes.get("")
def show() -> str:
    job, goal = console().jobs.latest(_TITLE), forms.option("goal", _GOALS, "0.001")
    found = _results(float(goal), *job.end.result) if job and isinstance(job.end, Finished) else {}
    return render_template("threshold.html", job=job, goal=goal, goals=_GOALS, **found)


@routes.post("")
def measure() -> ResponseReturnValue:
    log_action("measure thresholds")
    return flow.refresh(_TITLE, url_for(".show"), work.score_lessons)


def _results(goal: float, ham: Scores, spam: Scores) -> dict[str, object]:
    now, needed, problem = settings().thresholds.spam, calibration.ham_needed(goal), None
    try:
        proposed = calibration.propose(goal, ham) if len(ham) >= needed else now
    except SpamdError as error:
        proposed, problem = now, str(error)
    points = [calibration.outcome(min(at / 200, 0.999), ham, spam) for at in range(100, 201)]
    curves = {"ham": [at.ham_lost.share for at in points], "spam": [at.spam_missed.share for at in points]}
    ticks = [charts.Tick(_place(at / 10), f"{at / 10:g}") for at in range(5, 11)]
    chart = charts.shares(curves, {"ham": "Good mail put in Junk", "spam": "Spam missed"}, ticks)
    chart.markers = [charts.Tick(_place(now), "Now")] if 0.5 <= now <= 1 else []
    rows = [calibration.outcome(at, ham, spam) for at in sorted({*_LISTED, now, proposed})]
    return {
        "rows": rows,
        "chart": chart,
        "now": now,
        "proposed": proposed,
        "needed": needed,
        "problem": problem,
    }


def _place(threshold: float) -> float:
    return round(200 * (threshold - 0.5), 2)
