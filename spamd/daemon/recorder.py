"""Logs and measures each verdict, and hands its record to the history, in batches and off the mail's path.

A gateway leaves an entry in its outbox and goes on. Nothing here can delay mail: what finds no room is
dropped, and counted.
"""

import threading
from collections.abc import Callable, Sequence

import msgspec
import structlog

from spamd import logs, metrics
from spamd.config import Settings
from spamd.daemon.children import start_thread
from spamd.daemon.history_writer import DROPPED, HistoryWriter
from spamd.daemon.ring import Ring
from spamd.filter.decision import Action
from spamd.labels import Verdict
from spamd.learning.traffic import TrafficObserver
from spamd.mail.parse import Mail
from spamd.store.history.record import Record

#: A record, and the mail if it is to be learned as a spam sample. Encoded, since a gateway only passes it on.
Notes = bytes

_OUTBOX_SIZE = 1024 * 1024  # About 2,000 messages.
_DRAIN_SECONDS = 0.1
_SCORED = (Verdict.SPAM, Verdict.UNSURE, Verdict.HAM)


class _Entry(msgspec.Struct, array_like=True, gc=False):
    score: float
    seconds: float
    notes: tuple[Record, Mail | None]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Entry).decode


def notes(record: Record, sample: Mail | None = None) -> Notes:
    return _encode((record, sample))


class Outbox:
    """One gateway's. Make it before the fork."""

    def __init__(self, gateway: str) -> None:
        self.gateway, self._ring = gateway, Ring(_OUTBOX_SIZE)

    def put(self, score: float, seconds: float, noted: Notes) -> None:
        if not self._ring.put(_encode((score, seconds, msgspec.Raw(noted)))):
            DROPPED.inc()

    def drain(self) -> list[_Entry]:
        return [_decode(entry) for entry in self._ring.drain()]


class Recorder:
    def __init__(self, outboxes: Sequence[Outbox], settings: Callable[[], Settings]) -> None:
        self._outboxes, self._draining = outboxes, threading.Lock()
        self._history, self._traffic = HistoryWriter(settings), TrafficObserver(settings)
        self._log = structlog.get_logger().bind()

    def run(self, stop: threading.Event) -> None:
        drained = threading.Event()
        writers = [start_thread("recorder", one.run, drained) for one in (self._history, self._traffic)]
        while not stop.wait(_DRAIN_SECONDS):
            self.drain()
        self.drain()
        drained.set()
        for writer in writers:
            writer.join()

    def drain(self) -> None:
        with self._draining, logs.batched():
            for outbox in self._outboxes:
                entries = outbox.drain()
                self._history.add([entry.notes[0] for entry in entries])
                for entry in entries:
                    self._traffic.note(*entry.notes)
                self._report(outbox.gateway, [entry for entry in entries if not entry.notes[0].outgoing])

    def _report(self, gateway: str, entries: Sequence[_Entry]) -> None:
        for entry in entries:
            record = entry.notes[0]
            metrics.LATENCY.observe(entry.seconds)
            if record.verdict in _SCORED:
                metrics.SCORES.observe(entry.score)
            if record.action == Action.REJECT:
                metrics.REJECTS.inc()
            self._log.info(
                "verdict",
                gateway=gateway,
                queue_id=record.queue_id or None,
                verdict=record.verdict,
                score=round(entry.score, 4),
                action=record.action,
                ms=round(entry.seconds * 1000, 2),
            )
