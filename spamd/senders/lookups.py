"""Runs a check that needs DNS, with no thread waiting for it.

A check is a plain function of `Lookups`. When it needs an answer that has not come, it is abandoned, and run
again from its start once the answer is there. So it must have no effects, and blocking libraries will do.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from spamd.metrics import failed
from spamd.senders.answers import FAILED, Answer, Kind, Outcome, Question, is_name
from spamd.senders.resolver import Resolver

#: Seconds of silence after which the resolver itself is tested.
_PATIENCE = 0.4
#: Seconds of CPU for all the runs of one check. Honest records need a hundredth of that.
_MOST_CPU = 0.1
_MOST_KEPT = 5000

T = TypeVar("T")


class DnsError(Exception):
    """DNS failed, took too long, or was asked too much. The result is unknown."""


class _Unanswered(BaseException):
    """Not an Exception, so that a library's handlers let it through."""


class harmless:  # noqa: N801 - like `suppress`. A class, since a generator costs several times as much.
    """A fault in the checks is logged, and the mail is scored without them."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, Exception):
            failed("sender checks", error)
        return isinstance(error, Exception)


class Deadline:
    """The time for which one message may wait, for all its checks. It runs from the first wait."""

    def __init__(self, seconds: float, before_waiting: Callable[[], None]) -> None:
        self.seconds, self._before_waiting = seconds, before_waiting
        self._start: float | None = None

    def left(self) -> float:
        if self._start is None:
            self._start = time.monotonic()
            self._before_waiting()
        return max(self._start + self.seconds - time.monotonic(), 0)


class Lookups(Protocol):
    """What a check may ask. A failure raises DnsError."""

    def start(self, names: Iterable[str], kind: Kind) -> None:
        """Send these queries side by side."""

    def records(self, name: str, kind: Kind, odd: bool = False) -> tuple[str, ...]:
        """A name that no host could have has none, unless `odd` says to ask all the same."""

    def exists(self, name: str) -> bool: ...


class Check(Generic[T]):
    """Starts at once, and asks `limit` questions at most. Whatever goes wrong, its result is `unknown`."""

    def __init__(self, resolver: Resolver, check: Callable[[Lookups], T], unknown: T, limit: int) -> None:
        self._resolver, self._limit, self._result = resolver, limit, unknown
        self._check: Callable[[Lookups], T] | None = check  # None once it has finished.
        self._answers: dict[Question, Answer | None] = {}
        self._awaited: Question | None = None
        self._out_of_time, self._cpu = False, 0.0
        #: Until when the answers hold that the result rests on, by `time.monotonic`.
        self.expires = 0.0
        self._running, self._unfinished = threading.Lock(), threading.Lock()
        self._unfinished.acquire()
        with self._running:
            self._run()

    def result(self, deadline: Deadline) -> T:
        """Wait until the deadline, and then make do with the answers that have come."""
        if self._check and not self._unfinished.acquire(timeout=min(deadline.left(), _PATIENCE)):
            self._resolver.doubted.set()
            if not self._unfinished.acquire(timeout=deadline.left()):
                with self._running:
                    self._out_of_time = True
                    self._run()
        return self._result

    def start(self, names: Iterable[str], kind: Kind) -> None:
        for name in filter(is_name, names):
            self._look_up((name, kind))

    def records(self, name: str, kind: Kind, odd: bool = False) -> tuple[str, ...]:
        return self._answer((name, kind)).records if odd or is_name(name) else ()

    def exists(self, name: str) -> bool:
        return is_name(name) and self._answer((name, Kind.A)).outcome is not Outcome.NXDOMAIN

    def _answer(self, question: Question) -> Answer:
        answer = self._look_up(question)
        if answer is None and not self._out_of_time:
            self._awaited = question
            raise _Unanswered
        answer = answer or self._resolver.stale(question)
        if answer.failed:
            raise DnsError
        return answer

    def _look_up(self, question: Question) -> Answer | None:
        if question not in self._answers:
            if len(self._answers) >= self._limit:
                return FAILED
            self._answers[question] = self._resolver.ask(question, self._answered)
        return self._answers[question]

    def _answered(self, question: Question, answer: Answer) -> None:
        with self._running:
            if self._check:
                self._answers[question] = answer
            if question == self._awaited:
                self._out_of_time = self._cpu > _MOST_CPU
                started = time.thread_time()
                self._run()
                self._cpu += time.thread_time() - started

    def _run(self) -> None:
        if not self._check:
            return
        with harmless():
            try:
                self._result = self._check(self)
                answers = self._answers.values()
                self.expires = min((one.expires if one else 0 for one in answers), default=0)
            except _Unanswered:
                return
            except DnsError:
                pass
        self._check = None
        self._answers.clear()  # They may be large, and the result is kept.
        self._unfinished.release()


class Checks:
    """Starts checks, and gives one that has finished again for as long as its answers hold."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self._kept: dict[Hashable, Check[Any]] = {}

    def start(
        self, check: Callable[..., T], arguments: tuple[Hashable, ...], unknown: T, limit: int
    ) -> Check[T]:
        """Each has a limit of its own, so that a forger cannot spend DMARC's queries on SPF."""
        kept = self._kept.get(key := (check, arguments))
        if kept and kept.expires > time.monotonic():
            return kept
        if len(self._kept) >= _MOST_KEPT:
            self._kept = {}
        started = self._kept[key] = Check(self.resolver, partial(check, *arguments), unknown, limit)
        return started
