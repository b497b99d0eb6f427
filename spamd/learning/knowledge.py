"""How each part of the `Knowledge` is read from the database."""

from collections.abc import Callable
from typing import Any

from spamd.learning.standing import StandingFollower
from spamd.store.database import Database

#: Gives its part when that has changed since the last call, and None otherwise.
Follower = Callable[[Database], Any]

FOLLOWERS: dict[str, Callable[[], Follower]] = {"standing": StandingFollower}
