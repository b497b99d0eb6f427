"""Writes the recorder's records to the history, on a thread of its own.

While the store is locked, full or away, records wait here. Beyond MOST_WAITING they are dropped, and counted.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from prometheus_client import Counter

from spamd import metrics
from spamd.config import Settings
from spamd.store.errors import StoreError
from spamd.store.history import records
from spamd.store.history.database import History
from spamd.store.history.record import Record

MOST_WAITING = 20_000
_BATCH = 1000
_WRITE_SECONDS = 1
_EXPIRY_SECONDS = 600

DROPPED = Counter("spamd_history_dropped", "Messages that the history has no record of.")


class HistoryWriter:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings, self._waiting = settings, deque[Record]()
        self._history: History | None = None
        self._fault, self._expiry_due = metrics.Fault("history"), 0.0

    def add(self, batch: Sequence[Record]) -> None:
        kept = batch[: max(MOST_WAITING - len(self._waiting), 0)]
        self._waiting.extend(kept)
        DROPPED.inc(len(batch) - len(kept))

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_WRITE_SECONDS):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        try:
            history = self._history = self._history or History.open(self._settings())
            history.settings = self._settings()
            for _ in range(0, len(self._waiting), _BATCH):
                self._write(
                    history, [self._waiting.popleft() for _ in range(min(len(self._waiting), _BATCH))]
                )
            if time.monotonic() >= self._expiry_due:
                records.expire(history)
                self._expiry_due = time.monotonic() + _EXPIRY_SECONDS
            self._fault.clear()
        except StoreError as error:
            self._fault.note(error)
            if self._history:
                self._history.close()
            self._history = None  # Opening it again replaces a removed file.

    def _write(self, history: History, batch: list[Record]) -> None:
        try:
            records.write(history, batch)
        except StoreError:
            self._waiting.extendleft(reversed(batch))
            raise
        except Exception as error:  # noqa: BLE001 - the edge: one batch must not stop the later ones.
            metrics.failed("history", error)
            DROPPED.inc(len(batch))
