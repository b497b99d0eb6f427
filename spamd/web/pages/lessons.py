"""Lessons: search, relabel and forget."""

from functools import partial
from itertools import islice

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamd.admin import lesson_search, relabel
from spamd.admin.lessons import records
from spamd.admin.wording import counted
from spamd.errors import SpamdError
from spamd.labels import Label, Source
from spamd.store import selection
from spamd.store.database import StoreError
from spamd.store.ledger import Ledger, Outcome, lesson_id
from spamd.store.selection import Selection
from spamd.store.votes import StoredVote
from spamd.web import flow, forms, work
from spamd.web.context import database, log_action
from spamd.web.jobs import LEDGER
from spamd.web.showing import LABELS

routes = Blueprint("lessons", __name__, url_prefix="/lessons")

_PREVIEWED = 10


@routes.get("")
def show() -> ResponseReturnValue:
    try:
        chosen, text, before = _filter(), forms.text("text") or "", forms.before()
    except SpamdError as error:
        return render_template("lessons.html", page=None, problem=str(error)), 400
    page = lesson_search.search(Ledger(database()), chosen, text, before, forms.PAGE)
    return render_template("lessons.html", page=page, problem=None, is_narrowed=chosen != Selection())


@routes.get("/<lesson>")
def one(lesson: str) -> ResponseReturnValue:
    try:
        return render_template("lesson.html", lesson=lesson_search.describe(Ledger(database()), lesson))
    except StoreError:
        raise
    except SpamdError as error:
        abort(404, str(error))


@routes.post("/relabel")
def change_label() -> ResponseReturnValue:
    ledger = Ledger(database())
    taught = relabel.relabel(
        ledger, lesson_search.with_ids(ledger, forms.chosen()), forms.needed("label", Label)
    )
    log_action("relabel", label=taught.label, lessons=list(map(lesson_id, taught.before)))
    return report(taught, flow.came_from())


def report(taught: relabel.Taught, back: str) -> ResponseReturnValue:
    """Say what was taught, and offer to undo it."""

    def undo() -> ResponseReturnValue:
        undone = relabel.undo(Ledger(database()), taught)
        log_action("undo teaching", lessons=list(map(lesson_id, taught.before)))
        return flow.done(f"Took back what you taught about {counted(undone, 'message')}.", back)

    tests = taught.outcomes[Outcome.GTUBE]
    text = f"Taught {counted(taught.outcomes.total() - tests, 'message')} as {LABELS[taught.label]}."
    return flow.done(text + " Mail with the GTUBE test string is never learned." * bool(tests), back, undo)


@routes.post("/forget")
def ask_to_forget() -> ResponseReturnValue:
    ledger, back = Ledger(database()), flow.came_from()
    chosen = _filter() if "all" in request.form else lesson_search.with_ids(ledger, forms.chosen())
    if chosen == Selection() or not (votes := selection.chosen(ledger, chosen)):
        raise SpamdError("no lesson is chosen: select some, or search by user, label, source or time")
    effect, first = (
        selection.forget(ledger, votes, preview=True),
        list(islice(records(ledger, votes), _PREVIEWED)),
    )
    after = url_for(".show") if back.startswith(url_for(".show") + "/") else back
    return flow.confirm("forget.html", partial(_forget, votes, after), back, effect=effect, first=first)


def _forget(votes: list[StoredVote], back: str) -> ResponseReturnValue:
    erased, kept = selection.forget(Ledger(database()), votes)
    log_action("forget", erased=erased, kept=kept)
    text = f"Forgot {counted(erased, 'lesson')}. The model is now what the remaining lessons teach."
    return flow.wait_for(
        flow.start("Rebuilding the model", LEDGER, back, lambda _: flow.done(text, back), work.wipe_forgotten)
    )


def _filter() -> Selection:
    label, source = forms.word("label", Label), forms.word("source", Source)
    return Selection(None, forms.text("user"), label, source, forms.moment("since"), forms.moment("until"))
