"""The scoring processes. Each takes a message from the queue, and answers with its decision and record."""

import mmap
import os
import signal
import threading
from collections.abc import Callable

import msgspec

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.recorder import Notes, notes
from spamd.daemon.shared_memory import LiveModel
from spamd.daemon.work_queue import LARGEST_REPLY, TICKET, WorkQueue
from spamd.errors import SpamdError
from spamd.filter.decision import Decision
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import Knowledge
from spamd.filter.record import record_of
from spamd.filter.screening import decide, read
from spamd.model.scorer import Scorer


class Answer(msgspec.Struct, array_like=True):
    decision: Decision
    notes: Notes = b""
    #: The message's links, where there are DNS lists to look them up in.
    links: tuple[str, ...] = ()


_encode = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(tuple[Envelope, bytes]).decode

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
