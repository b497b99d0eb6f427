"""Who is logged in, and who has guessed too often. All of it is in memory, so a restart logs everyone out."""

import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from flask.typing import ResponseReturnValue

from spamd.config.web import Web

WINDOW_SECONDS = 300
#: Wrong passwords in that time: from one address, and from all that have never logged in.
TRIES, TRIES_OF_ALL = 5, 50
_OFFERS_KEPT = 50

Action = Callable[[], ResponseReturnValue]


class Notice(NamedTuple):
    """A sentence for the top of the next page."""

    text: str
    kind: str = "done"
    #: The offer that undoes what it reports.
    undo: str | None = None


@dataclass
class Login:
    #: The hash of the password that opened it.
    password: str
    began: float
    used: float
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notices: list[Notice] = field(default_factory=list)
    offers: dict[str, Action] = field(default_factory=dict)

    def offer(self, action: Action) -> str:
        """Keep an action for one later click, so that what is confirmed is just what was shown."""
        token = secrets.token_urlsafe(12)
        self.offers = dict([*self.offers.items(), (token, action)][-_OFFERS_KEPT:])
        return token

    def has_ended(self, password: str, limits: Web, now: float) -> bool:
        too_old = now - self.used > limits.idle_minutes * 60 or now - self.began > limits.login_hours * 3600
        return too_old or password != self.password


class Logins:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._open: dict[str, Login] = {}
        self._tries = deque[tuple[float, str]]()
        self._known: set[str] = set()

    def attempt(self, client: str) -> int:
        """Count a guess before it is checked. If there were too many, return the seconds to wait."""
        with self._lock:
            now = self._clock()
            while self._tries and self._tries[0][0] <= now - WINDOW_SECONDS:
                self._tries.popleft()
            own = [when for when, who in self._tries if who == client]
            if len(own) >= TRIES:
                return math.ceil(own[0] + WINDOW_SECONDS - now)
            if len(self._tries) >= TRIES_OF_ALL and client not in self._known:
                return math.ceil(self._tries[0][0] + WINDOW_SECONDS - now)
            self._tries.append((now, client))
            return 0

    def begin(self, client: str, password: str) -> str:
        """Return the token for the cookie."""
        with self._lock:
            self._tries = deque(one for one in self._tries if one[1] != client)
            self._known.add(client)
            token, now = secrets.token_urlsafe(), self._clock()
            self._open[token] = Login(password, now, now)
            return token

    def find(self, token: str, password: str, limits: Web) -> Login | None:
        with self._lock:
            now = self._clock()
            self._open = {
                key: one for key, one in self._open.items() if not one.has_ended(password, limits, now)
            }
            if login := self._open.get(token):
                login.used = now
            return login

    def end(self, token: str) -> None:
        with self._lock:
            self._open.pop(token, None)
