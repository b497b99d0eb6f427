"""Takes a gateway's message to a worker, and its record to the recorder.

This is the one place that decides what a failure means for the mail: it goes on, `unscored`, by the deadline.
"""

import time
from collections.abc import Callable

import msgspec

from spamd import metrics
from spamd.config import Settings
from spamd.daemon.recorder import Outbox, notes
from spamd.daemon.work_queue import Client
from spamd.daemon.workers import WORKER_DIED, Answer
from spamd.errors import SpamdError
from spamd.filter.decision import CheckLinks, Decision, unscored
from spamd.filter.envelope import Envelope
from spamd.filter.record import is_test, record_of_failure
from spamd.labels import Verdict

_encode = msgspec.msgpack.Encoder().encode
_decode_reply = msgspec.msgpack.Decoder(Answer | str).decode  # Text is what went wrong.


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

    def __call__(self, raw: bytes, envelope: Envelope, check_links: CheckLinks | None = None) -> Decision:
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
