"""Spreads a job over every core."""

import gc
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any, TypeVar

from spamd.errors import SpamdError

T = TypeVar("T")
R = TypeVar("R")


def on_all_cores(job: Callable[[T], R], inputs: Sequence[T], chunk: int = 1) -> Iterator[R]:
    """Forked workers inherit the job with all the mail that it refers to, so none of that is pickled."""
    gc.freeze()  # Or each worker's collector would copy all of it.
    pool = ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("fork"), _adopt, (job,))
    try:
        yield from pool.map(_do, inputs, chunksize=chunk)
    except BrokenProcessPool:
        raise SpamdError("a worker was killed, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


_job: Callable[[Any], Any]


def _adopt(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, with no traceback.
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever once their parent is killed."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(argument: Any) -> Any:
    return _job(argument)
