"""What a page can reach while it answers a request."""

import threading
from collections.abc import Callable
from typing import TypeVar

import structlog
from flask import current_app, g, request

from spamd.config import Settings
from spamd.config.section import is_loopback
from spamd.store.database import Database
from spamd.store.history.database import History
from spamd.web.jobs import Jobs
from spamd.web.logins import Login, Logins

D = TypeVar("D", bound=Database)


class Console:
    """The state of one running console."""

    def __init__(self, live: Callable[[], Settings]) -> None:
        self.settings, self.logins, self.jobs = live, Logins(), Jobs()
        self._opened: dict[type[Database], Database] = {}
        self._opening = threading.Lock()

    def open(self, kind: type[D]) -> D:
        """Opened on first use, so that a database that is away gives an error page, and no crash."""
        with self._opening:
            if not isinstance(opened := self._opened.get(kind), kind):
                opened = self._opened[kind] = kind.open(self.settings())
        opened.settings = self.settings()
        return opened


def console() -> Console:
    found: Console = current_app.extensions["console"]
    return found


def settings() -> Settings:
    return console().settings()


def database() -> Database:
    return console().open(Database)


def history() -> History:
    return console().open(History)


def login() -> Login:
    found: Login = g.login
    return found


def client() -> str:
    """Only a proxy on this machine is believed about whom it serves."""
    peer = request.remote_addr or "localhost"
    if settings().web.url and is_loopback(peer):
        return request.headers.get("X-Forwarded-For", peer).rpartition(",")[2].strip()[:64]
    return peer


def log_action(action: str, **fields: object) -> None:
    structlog.get_logger().info("console action", action=action, client=client(), **fields)
