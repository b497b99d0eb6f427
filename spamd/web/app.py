"""Puts the console together: its guards, its pages, and what it shows when one fails."""

from collections.abc import Callable

from flask import Flask, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from spamd import metrics
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.store.database import StoreError
from spamd.web import flow, guards, showing
from spamd.web.context import Console
from spamd.web.pages import (
    accounts,
    history,
    lessons,
    lists,
    login,
    message,
    overview,
    recall,
    review,
    threshold,
    try_message,
)

#: Three times what Postfix takes by default.
MOST_BYTES = 32 * 1024 * 1024
_PAGES = (
    login,
    overview,
    history,
    message,
    recall,
    review,
    lists,
    lessons,
    accounts,
    try_message,
    threshold,
    flow,
)
_TITLES = {
    400: "That did not work",
    403: "Refused",
    404: "Not found",
    410: "No longer here",
    503: "Not available",
}


def create_app(settings: Callable[[], Settings]) -> Flask:
    app = Flask("spamd.web")
    app.config.update(
        MAX_CONTENT_LENGTH=MOST_BYTES, MAX_FORM_MEMORY_SIZE=MOST_BYTES, PROVIDE_AUTOMATIC_OPTIONS=False
    )
    app.extensions["console"] = state = Console(settings)
    showing.install(app)
    guards.install(app, state)
    for page in _PAGES:
        app.register_blueprint(page.routes)
    app.register_error_handler(Exception, _failure)
    return app


def _failure(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status, cause = error.code or 400, error.description
    elif isinstance(error, SpamdError):
        status, cause = 503 if isinstance(error, StoreError) else 400, str(error)
    else:
        metrics.failed("web", error)
        status, cause = (
            500,
            "This page failed, but the filter is not affected. See the `failure` event in the log.",
        )
    return render_template("error.html", title=_TITLES.get(status, _TITLES[400]), cause=cause), status
