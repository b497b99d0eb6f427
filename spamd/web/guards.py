"""What every request must pass, and the headers of every reply. A new page is closed from the start."""

import secrets
from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from spamd.command import COMMAND
from spamd.config.section import ip_of, is_loopback
from spamd.web.context import Console, console, log_action, settings
from spamd.web.password import stored_hash

COOKIE = "spamd_login"
#: The login page, and the style and script that it needs.
PUBLIC = {"login.log_in", "static"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def install(app: Flask, state: Console) -> None:
    app.wsgi_app = _under_its_path(app.wsgi_app, state)  # type: ignore[method-assign,assignment]
    for guard in (_own_host, _own_origin, _logged_in):
        app.before_request(guard)
    app.after_request(_add_headers)


def _under_its_path(app: WSGIApplication, state: Console) -> WSGIApplication:
    """The proxy may pass the path of `web.url` on, or take it off."""

    def mounted(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if url := state.settings().web.url:
            environ["SCRIPT_NAME"] = url.path
            if f"{environ['PATH_INFO']}/".startswith(f"{url.path}/"):
                environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(url.path) or "/"
        return app(environ, start)

    return mounted


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _own_host() -> ResponseReturnValue | None:
    """Another site can point its own name at this address, and its pages could then read ours."""
    name, listen, url = _name(request.host), settings().listen.web, settings().web.url
    if is_loopback(name) or (url and name == url.host) or (listen and name == listen.host.lower()):
        return None
    if listen and listen.host in ("0.0.0.0", "::") and ip_of(name):
        return None
    text = "The console does not answer to this host name. Behind a proxy, set `web.url` to its address.\n"
    return Response(text, 400, mimetype="text/plain")


def _own_origin() -> None:
    """This covers the login form too, which has no token yet."""
    if request.method in ("GET", "HEAD"):
        return
    url, origin = settings().web.url, request.headers.get("Origin")
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site in ("same-origin", "none")
    else:
        is_ours = not origin or origin.partition("://")[2] == request.host
        is_ours |= bool(url and f"{url}/".startswith(f"{origin}/"))
    if not is_ours:
        log_action("refused", reason="sent by another site")
        abort(403, "Another site sent this form, so nothing was changed.")


def _logged_in() -> ResponseReturnValue | None:
    if request.endpoint == "static":
        return None
    if not (password := stored_hash(settings())):
        abort(503, f"The console is off until it has a password. Run `{COMMAND} web-password` on the server.")
    g.login = console().logins.find(request.cookies.get(COOKIE, ""), password, settings().web)
    if request.endpoint in PUBLIC:
        return None
    reads = request.method in ("GET", "HEAD")
    if not g.login:
        wanted = request.full_path.removesuffix("?") if reads else "/"
        return redirect(url_for("login.log_in", next=None if wanted == "/" else wanted), 303)
    if not reads and not secrets.compare_digest(request.form.get("csrf", "").encode(), g.login.csrf.encode()):
        log_action("refused", reason="wrong form token")
        abort(403, "This form is out of date, so nothing was changed. Load the page again.")
    return None


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response
