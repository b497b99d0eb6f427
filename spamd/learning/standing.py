"""Works out senders' standing, from how long they have sent good mail and from the lessons."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from spamd.labels import SAMPLES, Label, Source
from spamd.mail.features import correspondent
from spamd.mail.mailing_lists import is_newsletter
from spamd.senders import identities
from spamd.senders.standing import HashSet, Standing
from spamd.store import sightings
from spamd.store.database import Database
from spamd.store.errors import DamagedError
from spamd.store.ledger import PAGE, Head, Ledger, Lesson
from spamd.store.sightings import Kind, Sightings

#: A sender is established by good mail on this many days, over this long. Spam's domains seldom last a week.
DAYS_SEEN, DAYS_KNOWN = 3, 7
#: A network is a forwarder once it has brought good mail that fails SPF from this many senders.
FORWARDED_SENDERS = 5
#: Each domain that fraud may imitate costs time for mail from a stranger.
MAX_REGULARS = 2000

_RELOAD_SECONDS = 3600  # So that what has expired or was erased goes.
_REST = 20  # Reading all lessons again gets at most a twentieth of a core.


@dataclass(slots=True)
class _Lessons:
    """Those of one sender."""

    #: A correction counts twice: someone asked for this mail.
    ham: int = 0
    spam: int = 0
    #: Spam from a file may have a forged From, so only this earns bad standing.
    proven_spam: int = 0
    #: The days on which such spam was a newsletter. An issue counts once, however many readers report it.
    issues: frozenset[date] = frozenset()

    @property
    def is_wanted(self) -> bool:
        return self.ham >= 2

    @property
    def is_doubted(self) -> bool:
        return 10 * self.spam > self.ham

    @property
    def is_unwanted(self) -> bool:
        return self.proven_spam + len(self.issues) >= max(3, 2 * self.ham)


class StandingFollower:
    """Called, it gives the standing if that has changed since the last call."""

    def __init__(self) -> None:
        #: The ledger's head when all was last read, and at the last call that succeeded.
        self._head: Head | None = None
        self._followed: Head | None = None
        self._reload_at = self._relearn_at = -math.inf
        self._changed = self._lessons_changed = False
        self._reset()

    def is_behind(self, database: Database) -> bool:
        head = Ledger(database).head()
        return (
            head != self._followed or self._is_stale(head) or sightings.last_number(database) > self._number
        )

    def __call__(self, database: Database) -> Standing | None:
        ledger, began = Ledger(database), time.monotonic()
        head, self._followed = ledger.head(), None
        if self._is_stale(head):
            self._reset()
            self._head = None  # Until all is read.
        self._see(sightings.since(database, self._number))
        while lessons := ledger.page(self._position, PAGE):
            self._learn(lessons)
        if not self._head:
            took = time.monotonic() - began
            self._head, self._reload_at, self._relearn_at = (
                head,
                began + _RELOAD_SECONDS,
                began + _REST * took,
            )
        if self._lessons_changed:
            self._grade()
        changed, self._changed, self._followed = self._changed, False, head
        return self._standing if changed else None

    def _is_stale(self, head: Head) -> bool:
        """Whether all must be read again."""
        last, now = self._head, time.monotonic()
        if not last or last.identity != head.identity or now > self._reload_at:
            return True
        return last.revision != head.revision and now > self._relearn_at

    def _reset(self) -> None:
        self._standing = Standing()
        self._number = self._position = 0
        self._lessons = defaultdict[str, _Lessons](_Lessons)
        self._routes = defaultdict[str, set[int]](set)
        self._changed = True
        self._lessons_changed = False

    def _see(self, news: Iterable[Sightings]) -> None:
        standing = self._standing
        for seen in sorted(news):  # By hash, so that a first load only appends.
            self._number, self._changed = max(self._number, seen.number), True
            if seen.kind is Kind.SENT:
                standing.sent.add(seen.hash)
                continue
            if seen.kind is Kind.ROUTE and seen.name and seen.name not in standing.forwarders:
                self._routes[seen.name].add(seen.hash)
                if len(self._routes[seen.name]) >= FORWARDED_SENDERS:
                    standing.forwarders.add(seen.name)
            lasted = seen.days >= DAYS_SEEN and (seen.last_day - seen.first_day).days >= DAYS_KNOWN
            if lasted or seen.kind is Kind.RECIPIENT:
                standing.established.add(seen.hash)
                if seen.kind is not Kind.ROUTE:
                    self._add_regular(seen.name)

    def _learn(self, lessons: list[Lesson]) -> None:
        for lesson in lessons:
            with suppress(DamagedError):  # The trainer reports it.
                self._count(lesson)
        self._position, self._lessons_changed = lessons[-1].position, True

    def _count(self, lesson: Lesson) -> None:
        if lesson.source is Source.SENT:
            return
        mail = lesson.mail
        presumed = identities.of_address(mail.sender), identities.of_list(mail)
        for identity in filter(None, mail.delivery.identities if mail.delivery else presumed):
            counts = self._lessons[identity]
            if lesson.label is Label.HAM:
                counts.ham += 1 if lesson.source in SAMPLES else 2
                continue
            counts.spam += 1
            if mail.delivery and not is_newsletter(mail):
                counts.proven_spam += 1
            elif mail.delivery:
                counts.issues |= {lesson.arrived.date()}

    def _grade(self) -> None:
        standing, graded = self._standing, self._lessons.items()
        standing.wanted = HashSet(correspondent(name) for name, one in graded if one.is_wanted)
        standing.doubted = HashSet(correspondent(name) for name, one in graded if one.is_doubted)
        standing.unwanted = HashSet(correspondent(name) for name, one in graded if one.is_unwanted)
        for name, one in graded:
            if one.ham >= DAYS_SEEN and not one.is_doubted:
                self._add_regular(name)
        self._changed = True
        self._lessons_changed = False

    def _add_regular(self, identity: str) -> None:
        if identities.is_domain(identity) and len(self._standing.regulars) < MAX_REGULARS:
            self._standing.regulars.add(identity)
