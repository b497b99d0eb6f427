"""Overview: whether all is well, and what the filter and its users have done."""

from datetime import UTC, datetime, timedelta

from flask import Blueprint, render_template

from spamd.admin import report, status
from spamd.admin.report import Report, Totals
from spamd.labels import Verdict
from spamd.store.database import StoreError
from spamd.web import charts, forms
from spamd.web.context import database, history, settings

routes = Blueprint("overview", __name__)

_PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days"}
_VERDICTS = {"ham": "Good", "unsure": "Unsure", "spam": "Spam", "other": "Not judged"}
_CORRECTIONS = {"spam": "Reported as spam", "ham": "Rescued from Junk"}


@routes.get("/")
def show() -> str:
    period, today = forms.option("days", _PERIODS, "30"), datetime.now(UTC).date()
    now = status.gather(database())
    try:
        found = report.gather(
            database(), history(), today - timedelta(int(period) - 1), today, forms.text("domain")
        )
    except StoreError as error:
        return render_template("overview.html", now=now, report=None, problem=str(error))
    return render_template(
        "overview.html", now=now, report=found, period=period, periods=_PERIODS, **_charts(found)
    )


def _charts(found: Report) -> dict[str, charts.Chart]:
    dates = (found.first_day + timedelta(at) for at in range((found.last_day - found.first_day).days + 1))
    days = [(f"{day:%-d %b}", found.days.get(day, Totals())) for day in dates]
    corrections = [(day, {"spam": totals.reported, "ham": totals.rescued}) for day, totals in days]
    return {
        "verdicts": charts.columns([(day, _tones(totals)) for day, totals in days], _VERDICTS),
        "corrections": charts.columns(corrections, _CORRECTIONS),
        "scores": _spread(found.scores),
    }


def _tones(totals: Totals) -> dict[str, int]:
    had = totals.verdicts
    return {
        "ham": had[Verdict.HAM] + had[Verdict.ALLOWED],
        "unsure": had[Verdict.UNSURE],
        "spam": had[Verdict.SPAM],
        "other": had[Verdict.UNTRAINED] + had[Verdict.UNSCORED],
    }


def _spread(scores: list[int]) -> charts.Chart:
    limits, width, stacks = settings().thresholds, 1 / len(scores), []
    for band, messages in enumerate(scores):
        middle = (band + 0.5) * width
        tone = "spam" if middle >= limits.spam else "unsure" if middle >= limits.unsure else "ham"
        stacks.append((f"{band * width:.2f} to {(band + 1) * width:.2f}", {tone: messages}))
    chart = charts.columns(stacks, {tone: _VERDICTS[tone] for tone in ("ham", "unsure", "spam")})
    chart.ticks = [charts.Tick(25 * at, f"{at / 4:g}") for at in range(5)]
    chart.markers = [charts.Tick(round(100 * min(1, limits.spam), 2), "Threshold")]
    return chart
