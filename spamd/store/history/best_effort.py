"""The history as those who teach use it. No call waits more than a moment, and none fails.

What cannot be noted at once waits in memory, and is tried again in the background.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec.structs import replace

from spamd import metrics
from spamd.config import Settings
from spamd.store.errors import StoreError
from spamd.store.history import actions, search
from spamd.store.history.actions import UserAction
from spamd.store.history.database import History
from spamd.store.history.record import Record

#: Any more are dropped.
MOST_WAITING = 50_000
_LOCK_WAIT_SECONDS, _RETRY_SECONDS = 0.2, 1
#: Fewer failures in a row are only another writer's turn.
_FAILURES_LOGGED = 10


class BestEffortHistory:
    def __init__(self, settings: Settings) -> None:
        self._settings = replace(
            settings, store=replace(settings.store, lock_wait_seconds=_LOCK_WAIT_SECONDS)
        )
        self._waiting = deque[UserAction](maxlen=MOST_WAITING)
        self._lock, self._failures = threading.Lock(), 0
        self._retry: threading.Timer | None = None

    def records(self, digests: Collection[bytes]) -> dict[bytes, list[Record]]:
        try:
            return search.by_digests(self.store, digests) if digests else {}
        except StoreError as error:
            metrics.failed("history", error)
            return {}

    def note(self, done: Iterable[UserAction]) -> None:
        self._waiting.extend(done)
        if self._waiting and not self._failures:
            self._flush()

    def close(self) -> None:
        with self._lock:
            if self._retry:
                self._retry.cancel()
            self._failures = 0
            if history := vars(self).pop("store", None):
                history.close()

    @cached_property
    def store(self) -> History:
        return History.open(self._settings)

    def _flush(self, again: bool = False) -> None:
        with self._lock:
            if self._failures and not again:
                return
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                actions.note(self.store, batch)
                self._failures = 0
            except StoreError as error:
                self._waiting.extendleft(reversed(batch))
                self._failures += 1
                if self._failures == _FAILURES_LOGGED:
                    metrics.failed("history", error)
                self._retry = threading.Timer(_RETRY_SECONDS, self._flush, [True])
                self._retry.daemon = True
                self._retry.start()
