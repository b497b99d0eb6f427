"""Stands in for the daemon's trainer during one command, on a second core."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from spamd.learning.pupil import Pupil
from spamd.learning.trainer import Progress, refresh
from spamd.store import models
from spamd.store.errors import StoreError
from spamd.store.ledger import Ledger

POLL_SECONDS = 0.02


@contextmanager
def learning_alongside(ledger: Ledger, progress: Progress) -> Iterator[None]:
    """A second process learns what the block teaches. Afterwards the saved model is exact."""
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
    with suppress(StoreError, KeyboardInterrupt, EOFError, ConnectionError):
        pupil = Pupil.exact(ledger)
        while not command.poll(POLL_SECONDS if pupil.caught_up else 0):
            if ledger.head().revision != pupil.mark.revision:
                return
            pupil.study()
        command.recv()
        if ledger.head().revision == pupil.mark.revision:
            command.send(ledger.count_after(pupil.mark.position))
            for _ in pupil.catch_up():
                command.send(None)
            pupil.save()


def _learned(helper: Connection) -> Iterator[None]:
    while True:
        yield helper.recv()


def _is_saved(ledger: Ledger) -> bool:
    mark = models.mark(ledger.database)
    return bool(mark and mark.revision == ledger.head().revision and not ledger.count_after(mark.position))
