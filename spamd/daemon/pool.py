"""Keeps `daemon.workers` workers free for ordinary mail, whatever some messages cost.

A worker that has spent SLOW_SECONDS on one message is left to finish it and go, and another takes its place
at once. The pool answers for the message of a worker that dies, so that no gateway waits in vain.
"""

import mmap
import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import structlog
from prometheus_client import Counter

from spamd.daemon.children import Child
from spamd.daemon.work_queue import TICKET, WorkQueue
from spamd.daemon.workers import IDLE, TOO_SLOW, WORKER_DIED

#: Ordinary mail takes a millisecond, and a PDF file some tens.
SLOW_SECONDS = 0.2
#: Beyond this many slow messages at once, the slowest passes `unscored`, once it has had a second.
MOST_SLOW = 8
_FAIR_CHANCE_SECONDS = 1

SLOW_MESSAGES = Counter("spamd_slow_messages", "Messages that were given a worker of their own.")


class _Worker:
    def __init__(self, work: Callable[[mmap.mmap, threading.Event], None], queue: WorkQueue) -> None:
        self.ticket, self._queue = mmap.mmap(-1, TICKET.size), queue
        self.child = Child("worker", partial(work, self.ticket), wanted=False, on_exit=self._answer)
        self._first_seen = IDLE, 0.0

    def seconds_on_message(self) -> float:
        """The time since this was first asked about the message in hand."""
        if not self.child.pid or (ticket := self.ticket[:]) == IDLE:
            return 0
        used = time.monotonic() - _seconds_kept_from_a_core(self.child.pid)
        if ticket != self._first_seen[0]:
            self._first_seen = ticket, used
        return used - self._first_seen[1]

    def is_overdue(self) -> bool:
        ticket = self.ticket[:]
        return ticket != IDLE and time.monotonic() > TICKET.unpack(ticket)[2] + 1

    def give_up(self) -> None:
        self._answer(TOO_SLOW)
        self.child.send(signal.SIGKILL)

    def _answer(self, reply: bytes = WORKER_DIED) -> None:
        if (ticket := self.ticket[:]) != IDLE:
            self._queue.answer(ticket, reply)
        self.ticket[:] = IDLE


def _seconds_kept_from_a_core(pid: int) -> float:
    """They are left out, so that a busy host makes no message slow. CPU time would miss a worker's child."""
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0


class WorkerPool:
    def __init__(self, size: int, work: Callable[[mmap.mmap, threading.Event], None], queue: WorkQueue):
        self._size = size
        self._workers = [_Worker(work, queue) for _ in range(size + MOST_SLOW + 1)]
        self.children = [worker.child for worker in self._workers]

    def tend(self) -> None:
        for worker in self._workers:
            if worker.child.wanted and worker.seconds_on_message() > SLOW_SECONDS:
                SLOW_MESSAGES.inc()
                structlog.get_logger().warning("slow message")
                worker.child.stop(signal.SIGTERM)
            elif worker.is_overdue():
                worker.child.send(signal.SIGKILL)
        slow = [worker for worker in self._workers if not worker.child.wanted and worker.ticket[:] != IDLE]
        if len(slow) > MOST_SLOW:
            slowest = max(slow, key=_Worker.seconds_on_message)
            if slowest.seconds_on_message() > _FAIR_CHANCE_SECONDS:
                slowest.give_up()
        spare = [child for child in self.children if not child.pid and not child.wanted]
        missing = self._size - sum(child.wanted for child in self.children)
        for child in sorted(spare, key=lambda child: child.started)[:missing]:
            child.wanted = True
