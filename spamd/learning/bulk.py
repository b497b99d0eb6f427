"""Gets lessons learned while a command teaches them: by the daemon, or else by a second process."""

import gc
import multiprocessing
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing.connection import Connection

from spamd.learning.follower import LedgerFollower
from spamd.learning.trainer import Progress, daemon_is_running, refresh
from spamd.store import models
from spamd.store.errors import StoreError
from spamd.store.ledger import Ledger

POLL_SECONDS = 0.02
A_MOMENTS_LESSONS = 500
A_SECONDS_LESSONS = 4000
STALLED_SECONDS = 10


def learning_meanwhile(ledger: Ledger, progress: Progress) -> AbstractContextManager[None]:
    how = _by_the_daemon if daemon_is_running(ledger.database.settings) else _on_another_core
    return how(ledger, progress)


@contextmanager
def _by_the_daemon(ledger: Ledger, progress: Progress) -> Iterator[None]:
    """Afterwards the daemon is at most a moment behind, unless it has stalled."""
    os.nice(10)  # Mail comes first.
    yield
    behind = ledger.count_unscored()
    for _ in progress(_learned_by_the_daemon(ledger, behind), "Learning", behind):
        pass


def _learned_by_the_daemon(ledger: Ledger, behind: int) -> Iterator[None]:
    moved = time.monotonic()
    while behind > A_MOMENTS_LESSONS and time.monotonic() - moved < STALLED_SECONDS:
        time.sleep(0.2)
        before, behind = behind, ledger.count_unscored()
        if behind < before:
            moved = time.monotonic()
            yield from [None] * (before - behind)


@contextmanager
def _on_another_core(ledger: Ledger, progress: Progress) -> Iterator[None]:
    """Afterwards the saved model is exact. The second process only gives `refresh` a head start."""
    ledger.expire()
    ledger.database.close()  # No connection may cross the fork.
    teaching_ended, teaching = multiprocessing.Pipe(duplex=False)
    arguments = ledger, teaching_ended, teaching
    (second := multiprocessing.get_context("fork").Process(target=_follow_until, args=arguments)).start()
    try:
        yield
        teaching.close()
        second.join()
    finally:
        second.kill()
        second.join()
    mark = models.mark(ledger.database)
    if not mark or mark.revision != ledger.head().revision or ledger.count_after(mark.position):
        refresh(ledger, progress)


def _follow_until(ledger: Ledger, teaching_ended: Connection, teaching: Connection) -> None:
    """It leaves any failure to `refresh`, which can show it, and any long rest, for its progress bar."""
    teaching.close()
    gc.freeze()
    with suppress(StoreError, KeyboardInterrupt):
        follower = LedgerFollower.exact(ledger)
        while ledger.head()[:2] == (follower.identity, follower.mark.revision):
            ended = teaching_ended.poll(POLL_SECONDS if follower.caught_up else 0)
            follower.study()
            if ended and not 0 < ledger.count_after(follower.mark.position) < A_SECONDS_LESSONS:
                follower.save()
                return
