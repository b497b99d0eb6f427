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
from spamd.daemon.board import LiveModel
from spamd.errors import SpamdError
from spamd.gateways.screening import Action, Envelope, Verdict, judge, without_score
from spamd.labels import Category
from spamd.mail.abridge import abridge

_SIZE = struct.Struct("I")
_LARGEST_REPLY = 64 * 1024
_SCORED = (Category.SPAM, Category.UNSURE, Category.HAM)

_encode = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(tuple[Envelope, bytes]).decode
_decode_reply = msgspec.msgpack.Decoder(Verdict | str).decode  # Text is what went wrong.


def work(queue: socket.socket, model: LiveModel, settings: Callable[[], Settings]) -> None:
    """Score messages until killed. A message that is cut short by that is sent to another worker."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def answer(envelope: Envelope, raw: bytes) -> Verdict | str:
        try:
            return model.read(lambda scorer: judge(raw, envelope, scorer, now))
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
        self._counters = {category: metrics.VERDICTS.labels(gateway, category) for category in Category}
        self._gateway, self._queue, self._settings = gateway, queue, settings
        self._log = structlog.get_logger().bind()

    def __call__(self, raw: bytes, envelope: Envelope) -> Verdict:
        started, settings = time.monotonic(), self._settings()
        try:
            verdict = self._ask(_encode((envelope, abridge(raw))), started + settings.daemon.deadline)
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("scoring", error, queue_id=envelope.queue_id)
            verdict = without_score(Category.UNSCORED, settings)
        self._record(verdict, envelope, time.monotonic() - started)
        return verdict

    def _ask(self, request: bytes, deadline: float) -> Verdict:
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
                answer: Verdict | str = _decode_reply(reply)
                if isinstance(answer, str):
                    raise SpamdError(answer)
                return answer
        raise SpamdError("two workers died while scoring this message")

    def _record(self, verdict: Verdict, envelope: Envelope, seconds: float) -> None:
        self._counters[verdict.category].inc()
        metrics.LATENCY.observe(seconds)
        if verdict.category in _SCORED:
            metrics.SCORES.observe(verdict.score)
        if verdict.action is Action.REJECT:
            metrics.REJECTS.inc()
        self._log.info(
            "verdict",
            gateway=self._gateway,
            queue_id=envelope.queue_id,
            verdict=verdict.category,
            score=round(verdict.score, 4),
            action=verdict.action,
            ms=round(seconds * 1000, 2),
        )
