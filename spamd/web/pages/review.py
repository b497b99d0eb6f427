"""Review: held batches, suspect lessons, mail on which another filter disagreed, and recalls."""

from functools import partial

from flask import Blueprint, abort, render_template, url_for
from flask.typing import ResponseReturnValue

from spamd.admin import lesson_search, review
from spamd.admin.recall import past_recalls
from spamd.admin.review import HeldBatch
from spamd.admin.wording import counted
from spamd.store.history import search
from spamd.store.history.search import Search
from spamd.store.ledger import Ledger
from spamd.web import flow, forms, work
from spamd.web.context import console, database, history, log_action
from spamd.web.pages.history import page as history_page
from spamd.web.showing import LABELS
from spamd.web.worker import Finished

routes = Blueprint("review", __name__, url_prefix="/review")

_TABS = {"held": "Held", "suspects": "Suspects", "disputed": "Disagreements", "recalls": "Recalls"}
_SEARCH = "Looking for suspect lessons"


@routes.get("")
def show() -> str:
    tab = forms.option("show", _TABS, "held")
    page = partial(render_template, f"review_{tab}.html", tabs=_TABS, tab=tab)
    if tab == "held":
        return page(batches=review.batches(database()))
    if tab == "disputed":
        return page(**history_page(Search(disputed=True), forms.before()))
    if tab == "recalls":
        recalls = past_recalls(database())
        records = search.by_digests(
            history(), {one.digest for one in recalls[forms.before() :][: forms.PAGE]}
        )
        return page(records=records, **forms.page_of(recalls))
    job = console().jobs.latest(_SEARCH)
    if not (job and isinstance(job.end, Finished)):
        return page(job=job, rows=None)
    return page(job=job, **forms.page_of(lesson_search.unchanged(Ledger(database()), job.end.result)))


@routes.post("/suspects")
def find_suspects() -> ResponseReturnValue:
    log_action("find suspects")
    return flow.refresh(_SEARCH, url_for(".show", show="suspects"), work.find_suspects)


@routes.get("/<number>")
def batch(number: str) -> str:
    held = _held(number)
    return render_template("batch.html", batch=held, **forms.page_of(review.messages(database(), held.id)))


@routes.post("/<number>/<any(approve, drop):choice>")
def ask(number: str, choice: str) -> str:
    held = _held(number)
    decide = partial(_approve if choice == "approve" else _drop, held)
    return flow.confirm("decide_batch.html", decide, flow.came_from(), batch=held, choice=choice)


def _approve(held: HeldBatch) -> ResponseReturnValue:
    taught = review.approve(database(), held.id)
    log_action("approve batch", batch=held.id, messages=taught)
    return flow.done(f"Taught {counted(taught, 'message')} as {LABELS[held.label]}.", url_for("review.show"))


def _drop(held: HeldBatch) -> ResponseReturnValue:
    dropped = review.drop(database(), held.id)
    log_action("drop batch", batch=held.id, messages=dropped)
    return flow.done(f"Dropped {counted(dropped, 'move')}. They taught nothing.", url_for("review.show"))


def _held(number: str) -> HeldBatch:
    found = (one for one in review.batches(database()) if one.id == forms.number(number))
    return next(found, None) or abort(404, "This batch is no longer held: it was decided, or it expired.")
