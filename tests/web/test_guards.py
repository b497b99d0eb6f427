import re

import pytest
from msgspec.structs import replace
from structlog.testing import capture_logs

from spamd.config.daemon import Listen
from spamd.config.section import Address
from spamd.config.web import PublicUrl, Web
from spamd.web.guards import COOKIE
from spamd.web.logins import TRIES
from spamd.web.password import FILE_NAME, set_password
from tests.web.browser import PASSWORD


def routes(app):
    """Every method and address in the route table, but the login page and its style and script."""
    for rule in app.url_map.iter_rules():
        if rule.rule not in ("/login", "/static/<path:filename>"):
            path = re.sub(r"<.+?>", "1", re.sub(r"<any\((\w+).+?>", r"\1", rule.rule))
            assert app.url_map.bind("").match(path, min(rule.methods))[0] == rule.endpoint
            yield from ((method, path) for method in rule.methods)


def log_in(console, password=PASSWORD, path="/login", **options):
    return console.stranger.post(path, data={"password": password}, **options)


@pytest.mark.parametrize("cookie", ["", "made-up"])
def test_every_route_sends_a_stranger_to_the_login(console, cookie):
    console.stranger.set_cookie(COOKIE, cookie)
    walked = list(routes(console.app))
    assert {("GET", "/"), ("GET", "/history.csv"), ("POST", "/lessons/forget")} < set(walked)
    for method, path in walked:
        reply = console.stranger.open(path, method=method)
        assert (reply.status_code, reply.location.partition("?")[0]) == (303, "/login"), (method, path)
    assert [one.name for one in console.settings.data.iterdir()] == [FILE_NAME]


def test_every_route_that_changes_something_needs_the_forms_token(console):
    for path in [path for method, path in routes(console.app) if method == "POST"]:
        for fields in ({}, {"csrf": "wröng"}):
            assert console.client.post(path, data=fields).status_code == 403, path


@pytest.mark.parametrize(
    "sent_by",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
    ],
)
def test_a_form_from_another_site_is_refused_even_at_the_login(console, sent_by):
    reply = log_in(console, headers=sent_by)
    assert (reply.status_code, console.stranger.get_cookie(COOKIE)) == (403, None)


def test_with_no_password_nothing_answers_and_it_says_what_to_do(console):
    (console.settings.data / FILE_NAME).unlink()
    for reply in (console.get("/"), console.get("/login"), log_in(console, "")):
        assert reply.status_code == 503
        assert "spamd web-password" in reply.text


@pytest.mark.parametrize(
    ("listen", "host", "status"),
    [
        ("inet:8895", "localhost:8895", 200),
        ("inet:8895", "[::1]:2222", 200),
        ("inet:8895", "rebound.example", 400),
        ("inet:8895", "localhost.rebound.example", 400),
        ("inet:8895", "192.0.2.1", 400),
        ("inet:8895", "[", 400),
        ("inet:0.0.0.0:8895", "192.0.2.1:8895", 200),
        ("inet:0.0.0.0:8895", "rebound.example", 400),
    ],
)
def test_it_answers_only_to_its_own_names(console, listen, host, status):
    console.settings = replace(console.settings, listen=Listen(web=Address(listen)))
    assert console.stranger.get("/login", environ_overrides={"HTTP_HOST": host}).status_code == status


def test_every_reply_forbids_what_is_not_our_own(console):
    for reply in (
        console.get("/"),
        console.get("/nowhere"),
        console.stranger.get("/"),
        console.get("/history.csv"),
    ):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
        assert reply.headers["Cache-Control"] == "no-store"


def test_a_login_leads_to_the_page_that_was_asked_for_and_ends_at_logout(console):
    asked = console.stranger.get("/history?from=a%40b.example").location
    reply = log_in(console, f" {PASSWORD}\n".replace("ä", "a\u0308"), asked)
    assert reply.location == "/history?from=a%40b.example"
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    console.client = console.stranger
    assert console.post("/logout").request.path == "/login"
    assert console.get("/").request.path == "/login"


@pytest.mark.parametrize(
    "elsewhere", ["//other.example", "https://other.example", "/\\other.example", "/\t/x"]
)
def test_a_form_never_leads_to_another_site(console, elsewhere):
    assert (
        console.post("/lists", kind="block", sender="pushy.example", back=elsewhere).history[0].location
        == "/"
    )


def test_after_too_many_guesses_even_the_right_password_waits_and_no_guess_is_logged(console):
    with capture_logs() as events:
        for number in range(TRIES):
            assert (
                log_in(console, "guess", headers={"X-Forwarded-For": f"192.0.2.{number}"}).status_code == 403
            )
        assert log_in(console).status_code == 429
    assert [(one["action"], one["client"]) for one in events] == [("refused", "127.0.0.1")] * TRIES
    assert "guess" not in str(events)


def test_a_new_password_ends_every_login(console):
    assert console.get("/").request.path == "/"
    set_password(console.settings, "another password")
    assert console.get("/").request.path == "/login"


@pytest.mark.parametrize("path", ["/spamd/history", "/history"])
def test_a_proxy_may_keep_the_path_or_take_it_off(console, path):
    console.settings = replace(console.settings, web=Web(url=PublicUrl("https://Mail.example.org/spamd/")))
    assert (
        console.stranger.get(path, base_url="http://mail.example.org").location
        == "/spamd/login?next=/history"
    )
