"""The scoring processes, and the gateways' way to them.

This is the one place that decides what a failure means for the mail: it goes on, `unscored`, by the deadline.
"""

import mmap
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence

import msgspec

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.recorder import Notes, Outbox, notes
from spamd.daemon.shared_memory import LiveModel
from spamd.daemon.work_queue import LARGEST_REPLY, TICKET, Client, WorkQueue
from spamd.errors import SpamdError
from spamd.filter.decision import Decision, unscored
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import Knowledge
from spamd.filter.record import is_test, record_of, record_of_failure
from spamd.filter.screening import decide, read
from spamd.labels import Verdict
from spamd.model.scorer import Scorer


class Answer(msgspec.Struct, array_like=True):
    decision: Decision
    notes: Notes = b""
    #: The message's links, where there are DNS lists to look them up in.
    links: tuple[str, ...] = ()


_encode = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(tuple[Envelope, bytes]).decode
_decode_reply = msgspec.msgpack.Decoder(Answer | str).decode  # Text is what went wrong.

#: A message of our own, for the workers to prove themselves on.
PROBE = (
    b'From: probe@spamd.invalid\nContent-Type: text/html\n\n<a href="https://www.example.org/">Probe</a>\n'
)
IDLE = bytes(TICKET.size)
WORKER_DIED = _encode("two workers died while scoring this message")
TOO_SLOW = _encode("too many slow messages at once")


def work(
    queue: WorkQueue,
    model: LiveModel,
    knowledge: Callable[[], Knowledge],
    settings: Callable[[], Settings],
    ticket: mmap.mmap,
    stop: threading.Event,
) -> None:
    """Score messages until SIGTERM, which lets the one in hand finish."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0) if ticket[:] == IDLE else stop.set())

    def answer(envelope: Envelope, raw: bytes) -> bytes:
        try:
            now, known = settings(), knowledge()
            reading = read(raw, now, envelope)

            def judge(scorer: Scorer | None) -> Answer:
                screening = decide(reading, envelope, scorer, now, known)
                noted = notes(record_of(raw, envelope, screening, now, scorer), screening.sample)
                return Answer(screening.decision, noted, screening.mail.links if now.dns.lists else ())

            reply = _encode(judged := model.read(judge))
            return reply if len(reply) <= LARGEST_REPLY else _encode(Answer(judged.decision))
        except SpamdError as error:
            return _encode(str(error))
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("worker", error, queue_id=envelope.queue_id)
            return _encode("the worker failed")

    knowledge()  # Loading it is not the first message's fault.
    while not stop.is_set():
        if request := queue.take(ticket):
            queue.answer(ticket[:], answer(*_decode_request(request)))
        ticket[:] = IDLE


def ask(workers: Client, raw: bytes, envelope: Envelope, deadline: float) -> Answer:
    request = _encode((envelope, raw))
    if (reply := workers.ask(request, deadline)) == WORKER_DIED:
        reply = workers.ask(request, deadline)  # Only once: a message that kills two would kill a third.
    answer: Answer | str = _decode_reply(reply)
    if isinstance(answer, str):
        raise SpamdError(answer)
    return answer


class Dispatcher:
    """The gateways' `Screen`."""

    def __init__(self, workers: Client, outbox: Outbox, settings: Callable[[], Settings]) -> None:
        self._workers, self._outbox, self._settings = workers, outbox, settings
        # Counted here, which costs a microsecond, so that no count is lost with a killed monitor.
        self._counters = {verdict: metrics.VERDICTS.labels(outbox.gateway, verdict) for verdict in Verdict}

    def __call__(
        self,
        raw: bytes,
        envelope: Envelope,
        check_links: Callable[[Sequence[str]], Envelope | None] | None = None,
    ) -> Decision:
        """`check_links` gives a new envelope if a link is listed. No worker waits for it."""
        started, settings = time.monotonic(), self._settings()
        deadline, answer = started + settings.daemon.deadline, None
        try:
            answer = ask(self._workers, raw, envelope, deadline)
            if check_links and answer.links and (listed := check_links(answer.links)):
                answer = ask(self._workers, raw, listed, deadline)
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("scoring", error, queue_id=envelope.queue_id)
        answer = answer or Answer(unscored(settings))
        if not is_test(envelope):
            self._counters[answer.decision.verdict].inc(not envelope.outgoing)
            noted = answer.notes or notes(record_of_failure(raw, envelope, answer.decision, settings))
            self._outbox.put(answer.decision.score, time.monotonic() - started, noted)
        return answer.decision
