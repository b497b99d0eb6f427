"""Asks DNS without blocking, on c-ares, and keeps the answers for their time to live.

c-ares calls back while it holds its own lock, so answers pass through a queue to a thread of ours.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any

import pycares
from prometheus_client import Counter

from spamd.senders import odd_names
from spamd.senders.answers import FAILED, Answer, Kind, Outcome, Question, is_name

QUERIES = Counter("spamd_dns_queries", "DNS queries that the sender checks sent, by outcome.", ["outcome"])

_SHORTEST_TTL, _NEGATIVE_TTL, _LONGEST_TTL = 5, 30, 3600
_STALE = 10
_CACHE_BYTES, _ENTRY_BYTES = 16 * 1024 * 1024, 500
# c-ares waits for as little as 250 ms at first, and doubles that at each try.
_TIMEOUT, _TRIES = 0.5, 4
_ODD_THREADS, _ODD_TIMEOUT = 8, 2
_BUFFER = 1024 * 1024  # The answers for some hundred messages may come at once.


Waiter = Callable[[Question, Answer], None]

_OUTCOMES = {
    None: Outcome.ANSWERED,
    pycares.errno.ARES_ENODATA: Outcome.ANSWERED,
    pycares.errno.ARES_ENOTFOUND: Outcome.NXDOMAIN,
    pycares.errno.ARES_ETIMEOUT: Outcome.SILENT,
    pycares.errno.ARES_ECONNREFUSED: Outcome.SILENT,
}
_TEXT: dict[int, Callable[[Any], str]] = {
    Kind.A: lambda record: record.addr,
    Kind.AAAA: lambda record: record.addr,
    Kind.NS: lambda record: record.nsdname.lower(),
    Kind.PTR: lambda record: record.dname.lower(),
    Kind.MX: lambda record: record.exchange.lower(),
    Kind.TXT: lambda record: record.data.decode("latin-1"),
}


class Resolver:
    """Thread-safe. Everyone who asks the same question at the same time shares one query."""

    def __init__(self, servers: Sequence[str]) -> None:
        self._channel = _channel(servers)
        self._cache: dict[Question, Answer] = {}
        self._cached_bytes, self._closed = 0, False
        self._waiters: dict[Question, list[Waiter]] = {}
        self._lock = threading.Lock()
        self._replies: SimpleQueue[tuple[Question, Answer] | None] = SimpleQueue()
        self._odd = ThreadPoolExecutor(_ODD_THREADS)
        self._counters = {outcome: QUERIES.labels(outcome.value) for outcome in Outcome}
        #: When the resolver last replied, by `time.monotonic`.
        self.heard = 0.0
        #: Set when there is cause to think that it has stopped.
        self.doubted = threading.Event()
        threading.Thread(target=self._hand_out, name="resolver", daemon=True).start()

    def ask(self, question: Question, waiter: Waiter) -> Answer | None:
        """Return the answer if it is at hand. If not, `waiter` gets it later, on the resolver's thread."""
        with self._lock:
            if (answer := self._cache.get(question)) and answer.expires > time.monotonic():
                return answer
            if self._closed:
                return FAILED
            waiters = self._waiters.setdefault(question, [])
            waiters.append(waiter)
            first = len(waiters) == 1
        if first and is_name(question[0]):
            _send(self._channel, question, self._replies)
        elif first:
            self._odd.submit(self._ask_odd, question, time.monotonic() + _ODD_TIMEOUT)
        return None

    def stale(self, question: Question) -> Answer:
        """Return an answer that has only just expired, for whoever has no time left to wait for the next."""
        answer = self._cache.get(question, FAILED)
        return answer if answer.expires + _STALE > time.monotonic() else FAILED

    def close(self) -> None:
        """Fail every question, now and from now on."""
        self._replies.put(None)

    def _ask_odd(self, question: Question, deadline: float) -> None:
        self._replies.put((question, odd_names.ask(self._channel.servers, question, deadline)))

    def _hand_out(self) -> None:
        while reply := self._replies.get():
            question, answer = reply
            self._counters[answer.outcome].inc()
            if answer.outcome is Outcome.SILENT:
                self.doubted.set()
            elif answer is not FAILED:
                self.heard = time.monotonic()
            with self._lock:
                self._keep(question, answer)
                waiters = self._waiters.pop(question, [])
            for waiter in waiters:
                waiter(question, answer)
        with self._lock:
            self._closed = True
        for question, waiters in self._waiters.items():
            for waiter in waiters:
                waiter(question, FAILED)

    def _keep(self, question: Question, answer: Answer) -> None:
        self._cached_bytes += _ENTRY_BYTES + sum(len(record) + 60 for record in answer.records)
        if self._cached_bytes > _CACHE_BYTES:
            self._cache, self._cached_bytes = {}, 0
        if answer.outcome is not Outcome.SILENT:
            self._cache[question] = answer


def ask_afresh(servers: Sequence[str], questions: Sequence[Question], timeout: float) -> list[Answer]:
    """Ask past every cache of ours, and wait for the answers."""
    replies: SimpleQueue[tuple[Question, Answer]] = SimpleQueue()
    answers = dict.fromkeys(questions, Answer(Outcome.SILENT))
    deadline, channel = time.monotonic() + timeout, _channel(servers)
    with contextlib.closing(channel), contextlib.suppress(Empty):
        for question in answers:
            _send(channel, question, replies)
        for _ in range(len(answers)):
            question, answer = replies.get(timeout=max(deadline - time.monotonic(), 0))
            answers[question] = answer
    return [answers[question] for question in questions]


def _channel(servers: Sequence[str]) -> pycares.Channel:
    return pycares.Channel(
        servers=[str(server) for server in servers],
        timeout=_TIMEOUT,
        tries=_TRIES,
        socket_receive_buffer_size=_BUFFER,
    )


def _send(channel: pycares.Channel, question: Question, replies: SimpleQueue[Any]) -> None:
    with contextlib.suppress(pycares.AresError):  # The callback has heard of it too.
        channel.query(
            *question,
            callback=lambda result, error: replies.put((question, _answer(question[1], result, error))),
        )


def _answer(kind: Kind, result: Any, error: int | None) -> Answer:
    outcome = _OUTCOMES.get(error, Outcome.FAILED)
    found = result.answer if result else ()
    records = tuple(_TEXT[kind](record.data) for record in found if record.type == kind)
    ttl = 0 if outcome is Outcome.FAILED else min((record.ttl for record in found), default=_NEGATIVE_TTL)
    return Answer(outcome, records, time.monotonic() + min(max(ttl, _SHORTEST_TTL), _LONGEST_TTL))
