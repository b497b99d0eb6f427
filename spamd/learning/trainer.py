"""Keeps a model in step with the ledger: for the daemon without end, and for a command once.

Only a whole model is ever published: one that has learned the ledger up to some position. While the
database fails, the last one published stays in use.
"""

import ctypes
import fcntl
import gc
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import structlog

from spamd import metrics
from spamd.config import Settings
from spamd.learning.follower import LedgerFollower
from spamd.learning.read_ahead import reading_ahead
from spamd.model.learner import Learner
from spamd.store import models
from spamd.store.database import Database, StoreError
from spamd.store.ledger import Head, Ledger

PUBLISH_SECONDS = 0.4
EXPIRY_SECONDS = 3600
#: The model is saved when it is this old, or this far ahead: `check` and a restart must learn the rest again.
SAVE_SECONDS, SAVE_LESSONS = 300, 50
#: Once it has been needed again, the model stays in memory for this long.
KEEP_SECONDS = 60
#: After a rebuild or a save, wait this many times as long as it took: it gets at most a fifth of a core.
REST = 4

#: Takes one item a lesson, a title and the total, and passes the items on.
Progress = Callable[[Iterable[None], str, int], Iterable[None]]


class Timer:
    def __init__(self) -> None:
        self._due = -math.inf

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def wait(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds


class Trainer:
    """The `live` model learns each new lesson at once.

    When a lesson is removed or changed it is no longer exact, so a `successor` is built beside it, in steps
    as small, and takes over once it has caught up.
    """

    def __init__(self, ledger: Ledger, publish: Callable[[Learner], None]) -> None:
        self.ledger, self._publish = ledger, publish
        self.live: LedgerFollower | None = None
        self.successor: LedgerFollower | None = None
        self._published: object = None
        self._rebuild_began = self._saved_at = time.monotonic()
        self._publishing, self._rebuilding, self._saving = Timer(), Timer(), Timer()
        self._expiry, self._in_use = Timer(), Timer()
        self._head: Head | None = None
        self._unloaded_at: Head | None = None

    def step(self) -> bool:
        """Do a moment's work, and say whether more is waiting."""
        try:
            if (head := self.ledger.head()) == self._unloaded_at:
                return False
            if self._unloaded_at:
                self._in_use.wait(KEEP_SECONDS)
            self._unloaded_at, self._head = None, head
            self._plan(head)
            self._study()
        except Exception as error:
            if not isinstance(error, StoreError):  # It may have struck in the middle of a lesson.
                self.live = self.successor = None
            raise
        return bool(self.successor or (self.live and not self.live.caught_up))

    def _plan(self, head: Head) -> None:
        if not all(follower.belongs_to(head) for follower in (self.live, self.successor) if follower):
            structlog.get_logger().warning("ledger replaced", database=self.ledger.database.name)
            self.live = self.successor = None
        best = self.successor or self.live
        if not best:
            self.live = LedgerFollower.saved(self.ledger)
            if not self.live:
                self._rebuild(None)
        elif best.mark.revision < head.revision:
            saved = models.mark(self.ledger.database)
            if saved and saved.revision > best.mark.revision:  # Another host, or a command, did the work.
                self._rebuild(LedgerFollower.saved(self.ledger))
            elif not self.successor and self._rebuilding.is_due():
                self._rebuild(None)

    def _rebuild(self, start: LedgerFollower | None) -> None:
        self.successor, self._rebuild_began = start or LedgerFollower.beginner(self.ledger), time.monotonic()

    def _study(self) -> None:
        if self.live:
            self.live.study()
            self._offer(self.live)
        if self.successor:
            self.successor.study()
            if self.successor.caught_up:
                self.live, self.successor = self.successor, None
                self._offer(self.live)
                took = time.monotonic() - self._rebuild_began
                self._rebuilding.wait(REST * took)
                structlog.get_logger().info(
                    "model rebuilt", seconds=round(took, 1), **self.live.mark._asdict()
                )

    def _offer(self, follower: LedgerFollower) -> None:
        state = (follower.identity, follower.mark, follower.correspondents)
        if state == self._published or not self._publishing.is_due():
            return
        self._publish(follower.learner)
        self._published = state
        self._publishing.wait(PUBLISH_SECONDS)
        counts = follower.learner.scorer.lessons
        for label, count in counts.items():
            metrics.MODEL_LESSONS.labels(label).set(count)
        metrics.MODEL_READY.set(follower.learner.scorer.trained)
        if newest := self.ledger.newest(follower.mark.position):
            metrics.MODEL_UPDATED.set(newest.timestamp())

    def do_chores(self) -> None:
        """Takes the writers' lock even with nothing to write, so that a locked database is noticed."""
        if follower := self.live or self.successor:
            follower.record_scores()
        else:
            self.ledger.record_scores({})
        if self._expiry.is_due():
            self.ledger.expire()
            self._expiry.wait(EXPIRY_SECONDS)
        if self.live and self._worth_saving(self.live):
            began = time.monotonic()
            self.live.save()
            self._saved_at = time.monotonic()
            self._saving.wait(REST * (self._saved_at - began))
        self.ledger.database.backend.check_room()

    def unload(self) -> None:
        """Free the model's memory while no lessons come, if it is saved and published as it stands."""
        live, head = self.live, self._head
        if not (live and head) or self.successor or not self._in_use.is_due():
            return
        state = head.identity, (head.revision, live.mark.position), head.correspondents
        if live.caught_up and live.mark == live.saved_mark and state == self._published:
            self.live, self._unloaded_at = None, head
            del live
            gc.collect()
            with suppress(AttributeError):  # Only glibc has it, and needs it.
                ctypes.CDLL(None).malloc_trim(0)

    def _worth_saving(self, follower: LedgerFollower) -> bool:
        if not follower.caught_up or follower.mark == follower.saved_mark or not self._saving.is_due():
            return False
        saved = models.mark(self.ledger.database)
        return (
            not saved
            or not follower.saved_mark
            or follower.mark.position - saved.position >= SAVE_LESSONS
            or time.monotonic() - self._saved_at >= SAVE_SECONDS
        )


def current(database: Database) -> Learner:
    """The model that the ledger teaches. Beside a daemon that has yet to rebuild, the one that it uses."""
    ledger = Ledger(database)
    follower = LedgerFollower.saved(ledger) if daemon_is_running(database.settings) else None
    follower = follower or LedgerFollower.exact(ledger)
    for _ in follower.catch_up():
        pass
    return follower.learner


def refresh(ledger: Ledger, progress: Progress = lambda lessons, *_: lessons) -> None:
    """Make the saved model exactly what the ledger teaches."""
    follower = LedgerFollower.exact(ledger)
    with reading_ahead(ledger, position := follower.mark.position) as read:
        for _ in progress(follower.catch_up(read), "Learning", ledger.count_after(position)):
            pass
    follower.save()


def scoring_fault(settings: Settings) -> str:
    """Why the running daemon passes mail unscored, as its monitor found in the last seconds, or nothing."""
    return settings.lock_file.read_text() if daemon_is_running(settings) else ""


def daemon_is_running(settings: Settings) -> bool:
    try:
        with settings.lock_file.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
