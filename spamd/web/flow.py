"""The steps that actions share: ask first, work in the background, say what was done, offer to undo it."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamd.web.context import console, login, settings
from spamd.web.jobs import LEDGER, Job, Lane
from spamd.web.logins import Action, Notice
from spamd.web.worker import Failed, Work

routes = Blueprint("flow", __name__)


def own_page(path: str) -> str:
    """Return the address of a page of ours. Anything else gives the first page."""
    is_ours = path.startswith("/") and not path.startswith("//") and "\\" not in path and path.isprintable()
    return request.script_root + (path if is_ours else "/")


def came_from() -> str:
    """The page that the form was on, with its filter."""
    return own_page(request.form.get("back", "/"))


def say(text: str, kind: str = "done", undo: Action | None = None) -> None:
    """Put a notice on the next page. Its kind is `done`, `warning` or `problem`."""
    login().notices.append(Notice(text, kind, login().offer(undo) if undo else None))


def go(page: str) -> ResponseReturnValue:
    return redirect(page, 303)


def done(text: str, back: str, undo: Action | None = None, kind: str = "done") -> ResponseReturnValue:
    say(text, kind, undo)
    return go(back)


def confirm(template: str, action: Action, back: str, **shown: object) -> str:
    """Show what an action will touch. The template extends `confirm.html`."""
    return render_template(template, offer=login().offer(action), back=back, **shown)


def start(
    title: str, lane: Lane, back: str, then: Callable[[Any], Any], work: Work, *arguments: object
) -> Job:
    job = Job(title, then, back)
    console().jobs.start(job, lane, settings(), work, *arguments)
    return job


def refresh(title: str, page: str, work: Work) -> ResponseReturnValue:
    """Start the work whose progress and result `page` shows, unless it is under way."""
    if not (job := console().jobs.latest(title)) or job.end:
        start(title, LEDGER, page, lambda _: go(page), work)
    return go(page)


def wait_for(job: Job) -> ResponseReturnValue:
    return go(url_for("flow.progress", job=job.id))


@routes.post("/do/<offer>")
def accept(offer: str) -> ResponseReturnValue:
    action = login().offers.pop(offer, None)
    return action() if action else abort(410, "This was done already, or it is too old. Nothing was changed.")


@routes.get("/jobs/<job>")
def progress(job: str) -> ResponseReturnValue:
    found = console().jobs.get(job) or abort(410, "This work ended long ago, and its result is not kept.")
    if not found.end:
        return render_template("job.html", job=found), 202
    if isinstance(found.end, Failed):
        return done(f"{found.title} failed: {found.end.cause}.", found.back, kind="problem")
    page: ResponseReturnValue = found.then(found.end.result)
    return page


@routes.get("/jobs/<job>/step")
def step(job: str) -> ResponseReturnValue:
    """For the script that moves the progress bar."""
    found = console().jobs.get(job)
    return (found.step._asdict(), 202) if found and not found.end else {}
