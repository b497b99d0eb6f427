"""Follows each part of the `Knowledge` in the database, and hands it to the workers through shared memory.

While the database fails, the workers keep what they have. The trainer reports that failure.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.children import start_thread
from spamd.daemon.shared_memory import Live
from spamd.filter.knowledge import NOTHING_KNOWN, Knowledge
from spamd.learning.knowledge import FOLLOWERS
from spamd.store.database import Database, StoreError

_POLL_SECONDS = 0.4
_RETRY_SECONDS = 30


class LiveKnowledge:
    """Make it before the fork. Called, it gives the knowledge as it was last published."""

    def __init__(self) -> None:
        self.parts = {name: Live(nothing) for name, nothing in NOTHING_KNOWN._asdict().items()}

    @property
    def is_published(self) -> bool:
        return all(part.is_published for part in self.parts.values())

    def __call__(self) -> Knowledge:
        return Knowledge(*[part() for part in self.parts.values()])


def publish(settings: Callable[[], Settings], live: LiveKnowledge, stop: threading.Event) -> None:
    """One transaction asks what has changed. Each part loads on a thread, so none delays the others."""
    database = Database(settings())
    followers = {name: make() for name, make in FOLLOWERS.items()}
    loading: set[str] = set()

    def load(name: str) -> None:
        with _outliving_faults(on_fault=lambda: followers.update({name: FOLLOWERS[name]()})):
            if (value := followers[name](database)) is not None:
                live.parts[name].post(value)
        loading.remove(name)

    while not stop.is_set():
        database.settings = settings()
        with _outliving_faults(), database.read():
            for name in followers.keys() - loading:
                if followers[name].is_behind(database):
                    loading.add(name)
                    start_thread("publisher", load, name)
        stop.wait(_POLL_SECONDS)


@contextmanager
def _outliving_faults(on_fault: Callable[[], None] = lambda: None) -> Iterator[None]:
    try:
        with suppress(StoreError):
            yield
    except Exception as error:  # noqa: BLE001 - the edge: the workers keep what they have.
        metrics.failed("publisher", error)
        on_fault()
        time.sleep(_RETRY_SECONDS)
