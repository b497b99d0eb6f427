"""Finds the features of lessons on a second core, while the first learns the ones before."""

import fcntl
import gc
import multiprocessing
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from spamd.mail.features import Features, features
from spamd.model.learner import for_learning
from spamd.store.errors import StoreError
from spamd.store.ledger import Ledger, Lesson

#: For fewer lessons, starting a process gains nothing.
WORTHWHILE = 2000
_PAGE = 200
_PIPE_SIZE = 1024 * 1024


def features_of(lesson: Lesson) -> Features:
    return features(lesson.mail)


@contextmanager
def reading_ahead(ledger: Ledger, position: int) -> Iterator[Callable[[Lesson], Features]]:
    """Yield a quicker `features_of` for the lessons after a position. It is as right if the process fails."""
    if ledger.count_after(position) < WORTHWHILE:
        yield features_of
        return
    ledger.database.close()  # No connection may cross the fork.
    ours, theirs = map(os.fdopen, os.pipe(), ("rb", "wb"))
    reader = multiprocessing.get_context("fork").Process(target=_read, args=(ledger, position, theirs, ours))
    reader.start()
    theirs.close()
    page: dict[tuple[int, bytes], Features] = {}

    def quicker(lesson: Lesson) -> Features:
        nonlocal page, position
        with suppress(EOFError, pickle.UnpicklingError):
            while position < lesson.position:
                position, page = pickle.load(ours)
        return page.get((lesson.position, lesson.digest)) or features_of(lesson)

    try:
        yield quicker
    finally:
        reader.kill()
        reader.join()
        ours.close()


def _read(ledger: Ledger, position: int, learner: BinaryIO, unused: BinaryIO) -> None:
    unused.close()
    gc.freeze()
    with suppress(PermissionError):  # The system may allow less.
        fcntl.fcntl(learner, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    with suppress(StoreError, KeyboardInterrupt, BrokenPipeError):
        while lessons := ledger.page(position, _PAGE):
            position = lessons[-1].position
            page = {(one.position, one.digest): for_learning(features_of(one)) for one in lessons}
            learner.write(pickle.dumps((position, page)))
            learner.flush()
