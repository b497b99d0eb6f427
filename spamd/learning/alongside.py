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
STALLED_SECONDS = 10


def learning_alongside(ledger: Ledger, progress: Progress) -> AbstractContextManager[None]:
    return (_by_the_daemon if daemon_is_running(ledger.database.settings) else _by_a_helper)(ledger, progress)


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
def _by_a_helper(ledger: Ledger, progress: Progress) -> Iterator[None]:
    """Afterwards the saved model is exact."""
    ledger.expire()
    ledger.database.close()  # No connection may cross the fork.
    ours, theirs = multiprocessing.Pipe()
    helper = multiprocessing.get_context("fork").Process(target=_help, args=(ledger, theirs, ours))
    helper.start()
    theirs.close()
    try:
        yield
        with suppress(EOFError, ConnectionError):
            ours.send(None)
            for _ in progress(_learned(ours), "Learning", ours.recv()):
                pass
    finally:
        helper.kill()
        helper.join()
        ours.close()
    # If the helper gave up, its work is done again here, where a failure can be shown.
    if not _is_saved(ledger):
        refresh(ledger, progress)


def _help(ledger: Ledger, command: Connection, unused: Connection) -> None:
    """Follow the ledger until the command has taught all. Then send how many are left, and the progress."""
    unused.close()
    gc.freeze()
    with suppress(StoreError, KeyboardInterrupt, EOFError, ConnectionError):
        follower = LedgerFollower.exact(ledger)
        while not command.poll(POLL_SECONDS if follower.caught_up else 0):
            if ledger.head().revision != follower.mark.revision:
                return
            follower.study()
        command.recv()
        if ledger.head().revision == follower.mark.revision:
            command.send(ledger.count_after(follower.mark.position))
            for _ in follower.catch_up():
                command.send(None)
            follower.save()


def _learned(helper: Connection) -> Iterator[None]:
    while True:
        yield helper.recv()


def _is_saved(ledger: Ledger) -> bool:
    mark = models.mark(ledger.database)
    return bool(mark and mark.revision == ledger.head().revision and not ledger.count_after(mark.position))
