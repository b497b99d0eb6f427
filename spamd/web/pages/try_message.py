"""Try a message: what is read of it, and why it scores as it does. It is neither stored nor learned."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamd.admin.explain import Explanation
from spamd.web import flow, work
from spamd.web.context import log_action
from spamd.web.jobs import READING

routes = Blueprint("try_message", __name__, url_prefix="/try")


@routes.get("")
def show() -> str:
    return render_template("try_message.html")


@routes.post("")
def explain() -> ResponseReturnValue:
    upload = request.files.get("file")
    raw = (upload.read() if upload else b"") or request.form.get("text", "").lstrip().encode()
    if not raw.strip():
        return flow.done(
            "Paste a message, or choose a file that holds one.", url_for(".show"), kind="problem"
        )
    log_action("try", size=len(raw))
    return flow.wait_for(
        flow.start("Reading the message", READING, url_for(".show"), _result, work.explain, raw)
    )


def _result(found: Explanation) -> str:
    return render_template("tried.html", found=found, section="try_message")
