"""History: search it, export it, and teach from it."""

from itertools import chain

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue

from spamd.admin.history import COLUMNS, described
from spamd.admin.spreadsheet import csv_lines
from spamd.admin.teach import Fetched
from spamd.admin.wording import counted
from spamd.errors import SpamdError
from spamd.labels import Label, Verdict
from spamd.store.history import search
from spamd.store.history.search import Search
from spamd.web import flow, forms, work
from spamd.web.context import history, log_action, settings
from spamd.web.jobs import MAILBOXES
from spamd.web.pages import lessons
from spamd.web.showing import visible

routes = Blueprint("history", __name__)


@routes.get("/history")
def show() -> ResponseReturnValue:
    try:
        wanted, before = _filter(), forms.before()
    except SpamdError as error:
        return render_template("history.html", rows=None, problem=str(error)), 400
    return render_template(
        "history.html", problem=None, is_kept=settings().history.enabled, **page(wanted, before)
    )


def page(wanted: Search, before: int | None) -> dict[str, object]:
    found = search.search(history(), wanted, forms.PAGE + 1, before)
    older = found[-2].id if len(found) > forms.PAGE else None
    return {
        "rows": list(described(history(), found[: forms.PAGE])),
        "older": older,
        "oldest": search.oldest(history()),
    }


@routes.get("/history.csv")
def export() -> Response:
    wanted = _filter()
    log_action("export history")
    rows = (
        [_cell(one[name]) for name in COLUMNS]
        for one in described(history(), search.every(history(), wanted))
    )
    saved_as = {"Content-Disposition": 'attachment; filename="history.csv"'}
    # The BOM tells a spreadsheet that this is UTF-8.
    return Response(
        chain(["\ufeff"], csv_lines(chain([COLUMNS], rows))), mimetype="text/csv", headers=saved_as
    )


@routes.post("/history/teach")
def teach() -> ResponseReturnValue:
    ids, label, back = list(map(forms.number, forms.chosen())), forms.needed("label", Label), flow.came_from()
    log_action("teach", label=label, messages=ids)

    def report(fetched: Fetched) -> ResponseReturnValue:
        for cause, messages in fetched.missing.items():
            flow.say(f"Could not teach {counted(messages, 'message')}: {cause}", "warning")
        return lessons.report(fetched.taught, back) if fetched.taught.before else flow.go(back)

    return flow.wait_for(flow.start("Teaching", MAILBOXES, back, report, work.teach, ids, label))


def _cell(value: object) -> object:
    return (
        visible(value)
        if isinstance(value, str)
        else list(map(_cell, value))
        if isinstance(value, list)
        else value
    )


def _filter() -> Search:
    return Search(
        sender=forms.text("from"),
        recipient=forms.text("to"),
        subject=forms.text("subject"),
        verdict=forms.word("verdict", Verdict),
        since=forms.moment("since"),
        until=forms.moment("until"),
        name=forms.text("name"),
    )
