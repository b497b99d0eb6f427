"""Follows each part of the `Knowledge` in the database, and hands it to the workers through shared memory.

While the database fails, the workers keep what they have. The trainer reports that failure.
"""

import pickle
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.shared_memory import DoubleBuffer
from spamd.filter.knowledge import NOTHING_KNOWN, Knowledge
from spamd.learning.knowledge import FOLLOWERS
from spamd.store.database import Database, StoreError

_POLL_SECONDS = 0.4
_RETRY_SECONDS = 30
_PART_SIZE = 256 * 1024 * 1024  # Pages that are never written cost nothing.


class LiveKnowledge:
    """Make it before the fork. Called, it gives the knowledge as it was last published."""

    def __init__(self) -> None:
        self.buffers: Mapping[str, DoubleBuffer] = {part: DoubleBuffer(_PART_SIZE) for part in FOLLOWERS}
        self._generations = dict.fromkeys(FOLLOWERS, 0)
        self._known = NOTHING_KNOWN

    @property
    def is_published(self) -> bool:
        return all(buffer.generation for buffer in self.buffers.values())

    def __call__(self) -> Knowledge:
        for part, buffer in self.buffers.items():
            if (generation := buffer.generation) != self._generations[part]:
                self._known = self._known._replace(**{part: _read(buffer)})
                self._generations[part] = generation
        return self._known


def _read(buffer: DoubleBuffer) -> Any:
    """Copied first, since a slot that is being overwritten must never be unpickled."""

    def copy(at: int) -> bytes:
        slot = buffer.slots[at]
        return bytes(slot[8 : 8 + int.from_bytes(slot[:8])])

    return pickle.loads(buffer.read(copy))


def publish(settings: Callable[[], Settings], live: LiveKnowledge, stop: threading.Event) -> None:
    """Each part has a thread, so that a slow one does not delay a new block entry."""
    database = Database(settings())

    def follow(part: str) -> None:
        news = FOLLOWERS[part]()
        while not stop.is_set():
            database.settings = settings()
            try:
                with suppress(StoreError):
                    if (value := news(database)) is not None:
                        packed = pickle.dumps(value)
                        live.buffers[part].post(len(packed).to_bytes(8) + packed)
            except Exception as error:  # noqa: BLE001 - the edge: the workers keep what they have.
                metrics.failed("publisher", error)
                news = FOLLOWERS[part]()
                stop.wait(_RETRY_SECONDS)
            stop.wait(_POLL_SECONDS)

    for part in FOLLOWERS:
        threading.Thread(target=follow, args=(part,), daemon=True).start()
    stop.wait()
