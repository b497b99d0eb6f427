"""Logs and counts each verdict, and hands its record to the history, in batches and off the mail's path.

A gateway leaves an entry in its outbox and goes on. Nothing here can delay mail: what finds no room is
dropped, and counted.
"""

import threading
from collections import Counter
from collections.abc import Sequence

import msgspec
import structlog

from spamd import logs, metrics
from spamd.daemon.children import start_thread
from spamd.daemon.history_writer import DROPPED, HistoryWriter, Notes
from spamd.daemon.ring import Ring
from spamd.filter.decision import Action, Decision
from spamd.filter.envelope import Envelope
from spamd.labels import Verdict

_OUTBOX_SIZE = 2 * 1024 * 1024
_DRAIN_SECONDS = 0.1
_SCORED = (Verdict.SPAM, Verdict.UNSURE, Verdict.HAM)


class _Entry(msgspec.Struct, array_like=True):
    queue_id: str | None
    outgoing: bool
    decision: Decision
    notes: Notes
    seconds: float


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Entry).decode


class Outbox:
    """One gateway's. Make it before the fork."""

    def __init__(self, gateway: str) -> None:
        self.gateway, self._ring = gateway, Ring(_OUTBOX_SIZE)

    def put(self, envelope: Envelope, decision: Decision, notes: Notes, seconds: float) -> None:
        if not self._ring.put(_encode((envelope.queue_id, envelope.outgoing, decision, notes, seconds))):
            DROPPED.inc()

    def drain(self) -> list[_Entry]:
        return [_decode(entry) for entry in self._ring.drain()]


class Recorder:
    def __init__(self, outboxes: Sequence[Outbox], history: HistoryWriter) -> None:
        self._outboxes, self._history, self._draining = outboxes, history, threading.Lock()
        self._log = structlog.get_logger().bind()
        for outbox in outboxes:  # increase() misses the step from nothing to 1, so these series start at 0.
            for verdict in Verdict:
                metrics.VERDICTS.labels(outbox.gateway, verdict)

    def run(self, stop: threading.Event) -> None:
        drained = threading.Event()
        writing = start_thread("history", self._history.run, drained)
        while not stop.wait(_DRAIN_SECONDS):
            self.drain()
        self.drain()
        drained.set()
        writing.join()

    def drain(self) -> None:
        with self._draining, logs.batched():
            for outbox in self._outboxes:
                entries = outbox.drain()
                self._history.add([entry.notes for entry in entries])
                self._report(outbox.gateway, [entry for entry in entries if not entry.outgoing])

    def _report(self, gateway: str, entries: Sequence[_Entry]) -> None:
        for verdict, count in Counter(entry.decision.verdict for entry in entries).items():
            metrics.VERDICTS.labels(gateway, verdict).inc(count)
        for entry in entries:
            decision = entry.decision
            metrics.LATENCY.observe(entry.seconds)
            if decision.verdict in _SCORED:
                metrics.SCORES.observe(decision.score)
            if decision.action is Action.REJECT:
                metrics.REJECTS.inc()
            self._log.info(
                "verdict",
                gateway=gateway,
                queue_id=entry.queue_id,
                verdict=decision.verdict,
                score=round(decision.score, 4),
                action=decision.action,
                ms=round(entry.seconds * 1000, 2),
            )
