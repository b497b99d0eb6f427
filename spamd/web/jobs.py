"""Runs long work, and all reading of mail, in processes of their own: see `worker`.

Few run at once, and each is killed at its deadline. So no click can take the machine from the filter.
"""

import contextlib
import os
import pickle
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from spamd import metrics
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.web.worker import Failed, Finished, Step, Work

MOST_WAITING = 8
#: Results quote mail, so they do not stay in memory for long.
KEPT_SECONDS = 3600


@dataclass(frozen=True)
class Lane:
    """Jobs of one lane run one at a time, so that a rebuild never holds up a recall."""

    name: str
    seconds: float


READING, MAILBOXES, LEDGER = Lane("reading", 120), Lane("mailboxes", 1800), Lane("ledger", 3600)


@dataclass
class Job:
    title: str
    #: Makes the page that follows, from the result.
    then: Callable[[Any], Any]
    #: The page that it was started from.
    back: str
    id: str = field(default_factory=lambda: secrets.token_urlsafe(9))
    began: datetime = field(default_factory=lambda: datetime.now(UTC))
    step: Step = field(default_factory=lambda: Step("Waiting for its turn"))
    end: Finished | Failed | None = None
    ended: float | None = None


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lanes: dict[Lane, ThreadPoolExecutor] = {}
        self._lock = threading.Lock()

    def start(self, job: Job, lane: Lane, settings: Settings, work: Work, *arguments: object) -> None:
        with self._lock:
            if sum(not one.end for one in self._jobs.values()) >= MOST_WAITING:
                raise SpamdError("too much work is waiting already: try again when it has finished")
            self._jobs[job.id] = job
            pool = self._lanes.setdefault(lane, ThreadPoolExecutor(1))
        pool.submit(_run, job, lane, (settings, work, arguments))

    def get(self, identifier: str) -> Job | None:
        return self._jobs.get(identifier)

    def latest(self, title: str) -> Job | None:
        with self._lock:
            return next((job for job in reversed(self._jobs.values()) if job.title == title), None)

    def expire(self) -> None:
        oldest = time.monotonic() - KEPT_SECONDS
        with self._lock:
            self._jobs = {key: job for key, job in self._jobs.items() if not job.ended or job.ended > oldest}


def _run(job: Job, lane: Lane, order: object) -> None:
    job.step = Step("Starting")
    try:
        end = _follow(job, lane, order)
    except Exception as error:  # noqa: BLE001 - the edge: the page would wait for ever.
        metrics.failed("web", error)
        end = Failed("it could not be run: see the `failure` event in the log")
    job.end, job.ended = end, time.monotonic()


def _follow(job: Job, lane: Lane, order: object) -> Finished | Failed:
    # Each process would leave a file of counts in the daemon's shared memory.
    environment = {name: value for name, value in os.environ.items() if name != "PROMETHEUS_MULTIPROC_DIR"}
    command = [sys.executable, "-P", "-c", "from spamd.web.worker import main; main()"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, process_group=0) as process:
        assert process.stdin
        assert process.stdout
        deadline = threading.Timer(lane.seconds, _kill, [process.pid])
        deadline.start()
        try:
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            while isinstance(news := pickle.load(process.stdout), Step):
                job.step = news
            assert isinstance(news, Finished | Failed)
            return news
        except (EOFError, BrokenPipeError):
            return Failed(f"it was stopped, for it took over {lane.seconds:g} seconds or too much memory")
        finally:
            deadline.cancel()
            _kill(process.pid)


def _kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
