"""One message of the history: its verdict and why, who got it, and mail like it."""

from collections import defaultdict

from flask import Blueprint, abort, render_template

from spamd.admin.history import described
from spamd.store.history import search
from spamd.store.history.record import Record
from spamd.web import forms
from spamd.web.context import history

routes = Blueprint("message", __name__, url_prefix="/history")

_ALIKE = 10


def record_named(number: str) -> Record:
    record = search.by_id(history(), forms.number(number))
    return record or abort(404, "No message in the history has this id. It may have expired, or been erased.")


@routes.get("/<number>")
def show(number: str) -> str:
    record = record_named(number)
    alike = (
        [] if record.outgoing else search.alike(history(), record.digest, record.signature, limit=_ALIKE + 2)
    )
    others = [one for one in alike if one.id != record.id]
    message, *similar = described(history(), [record, *others[:_ALIKE]])
    users = defaultdict(list)
    for one in message["users"]:
        users[one["user"]].append(one)
    return render_template(
        "message.html",
        message=message,
        users=users,
        evidence=record.reasons,
        similar=similar,
        has_more=len(others) > _ALIKE,
        section="history",
    )
