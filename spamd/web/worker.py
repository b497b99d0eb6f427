"""The process that does one job: it reads the order from standard input, and writes its news to the output.

It has one core, the console's low priority and bounded memory, and it ends when the console does.
"""

import contextlib
import os
import pickle
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from setproctitle import setproctitle

from spamd import logs, metrics
from spamd.errors import SpamdError
from spamd.learning.priority import yielding_cpu
from spamd.process import keep_to_one_core
from spamd.store.database import Database

T = TypeVar("T")

MOST_MEMORY = 4 * 1024**3
_NEWS_SECONDS = 0.2

#: Takes the open database, a `Progress`, and the job's own arguments.
Work = Callable[..., Any]


class Step(NamedTuple):
    what: str
    done: int = 0
    total: int | None = None


class Finished(NamedTuple):
    result: Any


class Failed(NamedTuple):
    cause: str


def main() -> None:
    _give_way()
    settings, work, arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_console, daemon=True).start()
    logs.configure(settings.daemon.log_level)
    end: Finished | Failed
    try:
        with Database.open(settings) as database:
            end = Finished(work(database, _progress, *arguments))
    except SpamdError as error:
        end = Failed(str(error))
    except MemoryError:
        end = Failed(f"it needs over {MOST_MEMORY >> 30} GB of memory: use the command instead")
    except Exception as error:  # noqa: BLE001 - the edge.
        metrics.failed("web", error)
        end = Failed("something unforeseen went wrong: see the `failure` event in the log")
    _tell(end)


def _give_way() -> None:
    setproctitle("spamd: web job")
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    keep_to_one_core()
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # The kernel kills this first.


def _end_with_console() -> None:
    os.read(0, 1)
    os._exit(1)


def _progress(items: Iterable[T], what: str = "", total: int | None = None, _unit: str = "") -> Iterator[T]:
    _tell(Step(what, 0, total))
    told = time.monotonic()
    for done, item in enumerate(yielding_cpu(items), 1):
        if time.monotonic() - told > _NEWS_SECONDS:
            _tell(Step(what, done, total))
            told = time.monotonic()
        yield item


def _tell(news: Step | Finished | Failed) -> None:
    pickle.dump(news, sys.stdout.buffer)
    sys.stdout.buffer.flush()
