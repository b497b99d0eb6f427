"""Logging in and out."""

import math
import threading

from flask import Blueprint, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamd.web import password
from spamd.web.context import client, console, log_action, settings
from spamd.web.flow import own_page
from spamd.web.guards import COOKIE

routes = Blueprint("login", __name__)

#: One guess at a time, since each takes a core and much memory.
_hashing = threading.Lock()


@routes.route("/login", methods=["GET", "POST"])
def log_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("login.html", problem=None)
    request.max_content_length = 16 * 1024
    logins, hashed, url = console().logins, password.stored_hash(settings()), settings().web.url
    if wait := logins.attempt(client()):
        problem = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
        return render_template("login.html", problem=problem), 429, {"Retry-After": str(wait)}
    with _hashing:
        is_right = password.matches(hashed, request.form.get("password", ""))
    if not is_right:
        log_action("refused", reason="wrong password")
        return render_template("login.html", problem="That is not the password."), 403
    log_action("log in")
    response = make_response(redirect(own_page(request.args.get("next", "/")), 303))
    response.set_cookie(
        COOKIE,
        logins.begin(client(), hashed),
        path=request.script_root or "/",
        secure=bool(url and url.is_tls),
        httponly=True,
        samesite="Lax",
    )
    return response


@routes.post("/logout")
def log_out() -> ResponseReturnValue:
    console().logins.end(request.cookies[COOKIE])
    log_action("log out")
    return redirect(url_for("login.log_in"), 303)
