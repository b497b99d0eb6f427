"""Recall: list the copies of a spam, move them to Junk once that is confirmed, and undo it."""

from functools import partial

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from spamd.admin.recall import Plan, Result
from spamd.admin.wording import counted
from spamd.store.ledger import lesson_id
from spamd.web import flow, forms, work
from spamd.web.context import log_action
from spamd.web.jobs import MAILBOXES
from spamd.web.pages.message import record_named

routes = Blueprint("recall", __name__)


@routes.post("/history/<number>/recall")
def find(number: str) -> ResponseReturnValue:
    message, choices = record_named(number).id, ("exact" in request.form, "any_sender" in request.form)
    back = url_for("message.show", number=message)
    log_action("list copies", message=message)

    def ask(plan: Plan) -> str:
        return flow.confirm("recall.html", partial(_recall, plan, back), back, plan=plan, number=message)

    return flow.wait_for(
        flow.start("Looking for copies", MAILBOXES, back, ask, work.plan_recall, message, *choices)
    )


@routes.post("/recalls/<number>/undo")
def undo(number: str) -> ResponseReturnValue:
    return _undo(forms.number(number), flow.came_from())


def _recall(plan: Plan, back: str) -> ResponseReturnValue:
    def report(result: Result) -> ResponseReturnValue:
        text = f"Moved {counted(result.moved, 'message')} to Junk" + ", and taught it as spam" * result.taught
        flow.say(text, undo=partial(_undo, result.id, back))
        return _with_problems(result, back)

    log_action("recall", lesson=lesson_id(plan.digest), copies=len(plan.copies))
    return flow.wait_for(flow.start("Recalling", MAILBOXES, back, report, work.recall, plan))


def _undo(recall: int, back: str) -> ResponseReturnValue:
    def report(result: Result) -> ResponseReturnValue:
        flow.say(f"Moved {counted(result.moved, 'message')} back" + ", and forgot the lesson" * result.taught)
        return _with_problems(result, back)

    log_action("undo recall", recall=recall)
    return flow.wait_for(flow.start("Undoing the recall", MAILBOXES, back, report, work.undo_recall, recall))


def _with_problems(result: Result, back: str) -> ResponseReturnValue:
    if result.left:
        flow.say(
            f"Left {counted(result.left, 'message')}: a user had moved it, or the account failed.", "warning"
        )
    for problem in result.problems:
        flow.say(f"Failed: {problem}", "problem")
    return flow.go(back)
