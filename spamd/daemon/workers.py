"""The scoring processes, and the gateways' way to them.

Each message is one connection to a private socket from which every idle worker accepts, so a worker
that hangs or dies holds only its own message. This is the one place that decides what a failure means
for the mail: it goes on, `unscored`, by the deadline.
"""

import signal
import socket
import struct
import time
from collections.abc import Callable

import msgspec
import structlog

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.shared_memory import LiveModel
from spamd.errors import SpamdError
from spamd.filter.decision import Action, Decision, unscored
from spamd.filter.envelope import Envelope
from spamd.filter.screening import decide, read
from spamd.labels import Verdict

_SIZE = struct.Struct("I")
_LARGEST_REPLY = 64 * 1024
_SCORED = (Verdict.SPAM, Verdict.UNSURE, Verdict.HAM)

_encode = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(tuple[Envelope, bytes]).decode
_decode_reply = msgspec.msgpack.Decoder(Decision | str).decode  # Text is what went wrong.


def work(queue: socket.socket, model: LiveModel, settings: Callable[[], Settings]) -> None:
    """Score messages until killed. A message that is cut short by that is sent to another worker."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def answer(envelope: Envelope, raw: bytes) -> Decision | str:
        try:
            reading = read(raw, now)
            return model.read(lambda scorer: decide(reading, envelope, scorer, now)).decision
        except SpamdError as error:
            return str(error)
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("worker", error, queue_id=envelope.queue_id)
            return "the worker failed"

    while True:
        with queue.accept()[0] as gateway:
            now = settings()
            # SIGALRM ends the process even inside a library's C code, and the supervisor replaces it.
            signal.setitimer(signal.ITIMER_REAL, now.daemon.deadline)
            try:
                (size,) = _SIZE.unpack(gateway.recv(_SIZE.size, socket.MSG_WAITALL))
                gateway.sendall(_encode(answer(*_decode_request(gateway.recv(size, socket.MSG_WAITALL)))))
            except (OSError, struct.error, msgspec.DecodeError):
                pass  # The gateway has given up, and reported it.
            signal.setitimer(signal.ITIMER_REAL, 0)


class Dispatcher:
    """The gateways' `Screen`."""

    def __init__(self, gateway: str, queue: str, settings: Callable[[], Settings]) -> None:
        self._counters = {verdict: metrics.VERDICTS.labels(gateway, verdict) for verdict in Verdict}
        self._gateway, self._queue, self._settings = gateway, queue, settings
        self._log = structlog.get_logger().bind()

    def __call__(self, raw: bytes, envelope: Envelope) -> Decision:
        started, settings = time.monotonic(), self._settings()
        try:
            decision = self._ask(_encode((envelope, raw)), started + settings.daemon.deadline)
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("scoring", error, queue_id=envelope.queue_id)
            decision = unscored(settings)
        self._record(decision, envelope, time.monotonic() - started)
        return decision

    def _ask(self, request: bytes, deadline: float) -> Decision:
        for _ in range(2):  # A message that kills two workers would kill a third.
            worker = socket.SocketType(socket.AF_UNIX)
            try:
                worker.settimeout(max(deadline - time.monotonic(), 0.001))
                worker.connect(self._queue)
                worker.sendall(_SIZE.pack(len(request)) + request)
                worker.settimeout(max(deadline - time.monotonic(), 0.001))
                reply = worker.recv(_LARGEST_REPLY)
            except TimeoutError:
                raise SpamdError("no verdict within the deadline") from None
            except ConnectionError:
                reply = b""
            finally:
                worker.close()
            if reply:
                answer: Decision | str = _decode_reply(reply)
                if isinstance(answer, str):
                    raise SpamdError(answer)
                return answer
        raise SpamdError("two workers died while scoring this message")

    def _record(self, decision: Decision, envelope: Envelope, seconds: float) -> None:
        self._counters[decision.verdict].inc()
        metrics.LATENCY.observe(seconds)
        if decision.verdict in _SCORED:
            metrics.SCORES.observe(decision.score)
        if decision.action is Action.REJECT:
            metrics.REJECTS.inc()
        self._log.info(
            "verdict",
            gateway=self._gateway,
            queue_id=envelope.queue_id,
            verdict=decision.verdict,
            score=round(decision.score, 4),
            action=decision.action,
            ms=round(seconds * 1000, 2),
        )
