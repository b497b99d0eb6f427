"""Forks the daemon's child processes, replaces those that die or freeze, and stops them."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from setproctitle import setproctitle

from spamd import metrics
from spamd.daemon.shared_metrics import MetricsTable
from spamd.process import die_with_parent

_SECONDS_BETWEEN_STARTS = 1.0
# Learning can wait, and mail cannot.
_NICENESS = {"trainer": 10, "watcher": 10, "web": 10}


@dataclass(eq=False)
class Child:
    role: str
    run: Callable[[threading.Event], None]
    #: While it is, the process is replaced whenever it ends.
    wanted: bool = True
    on_exit: Callable[[], None] = lambda: None
    metrics_table: MetricsTable = field(default_factory=MetricsTable)
    pid: int | None = None
    started: float = -_SECONDS_BETWEEN_STARTS
    frozen_since: float | None = None

    def tend(self, patience: float) -> None:
        """Start it if it should run, and kill it if it has been frozen for `patience` seconds."""
        self._reap()
        now = time.monotonic()
        if self.frozen_since and now - self.frozen_since > patience:
            self.send(signal.SIGKILL)
        if not self.pid and self.wanted and now - self.started >= _SECONDS_BETWEEN_STARTS:
            self._start()

    def stop(self, how: signal.Signals) -> None:
        self.wanted = False
        self.send(how)

    def send(self, how: signal.Signals) -> None:
        if self.pid:
            os.kill(self.pid, how)

    def _reap(self) -> None:
        pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED) if self.pid else (0, 0)
        if not pid:
            return
        self.frozen_since = time.monotonic() if os.WIFSTOPPED(status) else None
        if os.WIFEXITED(status) or os.WIFSIGNALED(status):
            self.pid = None
            self.on_exit()
            if self.wanted:
                metrics.RESTARTS.labels(self.role).inc()
                code = os.waitstatus_to_exitcode(status)
                metrics.failed(
                    "supervisor", "a process ended and is being replaced", role=self.role, code=code
                )

    def _start(self) -> None:
        self.started, parent = time.monotonic(), os.getpid()
        try:
            self.pid = os.fork()
        except OSError as error:
            metrics.failed("supervisor", error, role=self.role)
        if self.pid == 0:
            try:
                self._live(parent)
                os._exit(0)
            except BaseException as error:  # noqa: BLE001 - the edge: it must never return into the supervisor.
                metrics.failed(self.role, error)
            finally:
                os._exit(1)

    def _live(self, parent: int) -> None:
        self.metrics_table.use()
        die_with_parent()
        if os.getppid() != parent:
            return
        setproctitle(f"spamd: {self.role}")
        with contextlib.suppress(PermissionError):
            os.nice(_NICENESS.get(self.role, 0))
        stop = threading.Event()
        # From a thread, because the handler may interrupt a wait that holds the event's lock.
        signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self.run(stop)


def reap_orphans(children: Sequence[Child]) -> None:
    """As the first process of a container, the supervisor inherits the children of a worker that ends."""
    with contextlib.suppress(ChildProcessError):
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended and all(child.pid != ended.si_pid for child in children):
            os.waitpid(ended.si_pid, 0)


def start_thread(component: str, run: Callable[..., object], *arguments: object) -> threading.Thread:
    """If it fails, its whole process ends and is replaced: nothing goes on with a part missing."""

    def live() -> None:
        try:
            run(*arguments)
        except BaseException as error:  # noqa: BLE001 - the edge.
            metrics.failed(component, error)
            os._exit(1)

    (thread := threading.Thread(target=live, daemon=True)).start()
    return thread
