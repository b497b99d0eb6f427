"""How each part of the `Knowledge` is read from the database."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, Protocol

from spamd.filter.knowledge import Knowledge
from spamd.filter.lists import Lists
from spamd.filter.preferences import Preferences
from spamd.learning.standing import StandingFollower
from spamd.senders.standing import Standing
from spamd.store import lists, outgoing, preferences
from spamd.store.database import Database


class Follower(Protocol):
    def is_behind(self, database: Database) -> bool:
        """Whether a call may have news. It is quick."""

    def __call__(self, database: Database) -> Any:
        """Its part if that has changed since the last call, and None otherwise."""


class _Changes:
    """Follows a part that is loaded whole, whenever its revision has changed."""

    def __init__(self, revision: Callable[[Database], object], load: Callable[[Database], Any]) -> None:
        self._revision, self._load = revision, load
        self._seen: object = None

    def is_behind(self, database: Database) -> bool:
        return self._revision(database) != self._seen

    def __call__(self, database: Database) -> Any:
        with database.read():
            revision = self._revision(database)
            value = None if revision == self._seen else self._load(database)
        self._seen = revision
        return value


def for_files(database: Database) -> Knowledge:
    """What bears on mail that has no envelope. Standing does only through the domains that fraud imitates."""
    site = database.settings.site
    standing = StandingFollower()(database) if site.domains or site.protected_names else None
    return Knowledge(_lists(database), standing=standing or Standing())


def _lists(database: Database) -> Lists:
    return Lists(lists.load(database))


def _preferences(database: Database) -> Preferences:
    return Preferences(*preferences.load(database))


def _second(database: Database) -> int:
    """Who counts as an abuser changes with the time too."""
    return int(time.time()) if database.settings.outgoing.defer else 0


def _abusers(database: Database) -> frozenset[str]:
    return frozenset(
        outgoing.abusers(database, datetime.now(UTC)) if database.settings.outgoing.defer else ()
    )


FOLLOWERS: dict[str, Callable[[], Follower]] = {
    "lists": partial(_Changes, lists.revision, _lists),
    "preferences": partial(_Changes, preferences.revision, _preferences),
    "standing": StandingFollower,
    "abusers": partial(_Changes, _second, _abusers),
}
