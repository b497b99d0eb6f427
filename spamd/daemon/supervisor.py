"""Runs the daemon: opens its sockets, keeps its processes alive, reloads on SIGHUP and drains on SIGTERM.

It has one thread and, once started, touches no mail and no database: it can always fork, and never waits.
"""

import contextlib
import ctypes
import gc
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import structlog

from spamd import metrics, web
from spamd.config import Settings
from spamd.config.loading import Origin
from spamd.daemon import monitor, privileges, watching
from spamd.daemon.children import Child, reap_orphans
from spamd.daemon.dispatcher import Dispatcher
from spamd.daemon.notify import notify
from spamd.daemon.pool import MOST_SLOW, WorkerPool
from spamd.daemon.publisher import LiveKnowledge
from spamd.daemon.recorder import Outbox
from spamd.daemon.reloading import reloaded
from spamd.daemon.shared_memory import Live, LiveModel
from spamd.daemon.training import follow
from spamd.daemon.work_queue import WorkQueue
from spamd.daemon.workers import PROBE, work
from spamd.filter.decision import GRACE
from spamd.filter.screening import read
from spamd.gateways.sockets import listening
from spamd.process import keep_to_one_core
from spamd.store.database import Database
from spamd.store.errors import RefusedError, StoreError

_GATEWAYS = {"milter": "milter", "smtp": "smtp.server", "spamc": "spamc.server"}
_WITHOUT_FILES = ("worker", "milter", "smtp")
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}
#: Seconds that mail waits at the start for the model to load. After that it passes `unscored` until it has.
_WAIT_FOR_MODEL = 3
_WAIT_FOR_GATEWAYS = GRACE + 10
_WAIT_FOR_THE_REST = 10
_MOST_CHANNELS = 64
_MOST_HEAPS = -8  # M_ARENA_MAX

log = structlog.get_logger()


def supervise(origin: Origin, settings: Settings) -> None:
    _refuse_a_foreign_database(settings)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.suppress(AttributeError):  # glibc's heap for each thread gains nothing under the GIL.
        ctypes.CDLL(None).mallopt(_MOST_HEAPS, 1)
    addresses = settings.listen.addresses()
    with contextlib.ExitStack() as stack:
        listeners = {
            name: stack.enter_context(listening(address, settings.listen.group))
            for name, address in addresses.items()
        }
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        supervisor = _Supervisor(origin, settings, listeners)
        supervisor.start()
        log.info("ready", **addresses, data=str(settings.data), workers=settings.daemon.workers)
        notify("READY=1")
        supervisor.run()
        log.info("stopping")
        notify("STOPPING=1")
        supervisor.stop()


def _refuse_a_foreign_database(settings: Settings) -> None:
    """Any other trouble may pass, so the daemon starts, and the trainer reports it."""
    try:
        if not settings.store.url:  # A server that does not answer must not delay the start.
            Database.open(settings).close()
    except RefusedError:
        raise
    except StoreError:
        pass


class _Supervisor:
    def __init__(self, origin: Origin, settings: Settings, listeners: dict[str, socket.socket]) -> None:
        self._origin, self._listeners, self._queue = origin, listeners, WorkQueue()
        # Its own copy: it may hold rights that its children lack, and must not unpickle their memory.
        self._settings = settings
        self._live = live = Live(settings)
        self._model = model = LiveModel()
        self._knowledge = knowledge = LiveKnowledge()
        Database.may_create = lambda: not model.is_published
        self._stop_asked = False
        outboxes = [Outbox(name) for name in listeners if name in _GATEWAYS]
        self._gateways = [self._gateway(outbox) for outbox in outboxes]
        self._pool: WorkerPool | None = WorkerPool(
            settings.daemon.workers, partial(work, self._queue, model, knowledge, live), self._queue
        )
        probes = self._queue.client(channels=2)
        self._watcher = Child("watcher", partial(watching.run, live, model))
        self._watcher.wanted = bool(settings.imap.accounts)
        self._others = [
            Child("trainer", partial(follow, live, model.publish)),
            *self._pool.children,
            self._watcher,
            Child(
                "monitor", partial(monitor.serve, listeners.get("metrics"), live, probes, outboxes, knowledge)
            ),
        ]
        if "web" in listeners:
            self._others.append(Child("web", partial(web.serve, listeners["web"], live)))
        for child in self._gateways + self._others:
            child.run = partial(self._run_confined, child.role, child.run)

    def start(self) -> None:
        if hidden := privileges.out_of_reach(self._files()):
            fix = "let the data folder's owner read it, or use deploy/install"
            log.warning("keeping the right to read any file", because_of=str(hidden[0]), fix=fix)
        read(PROBE, self._settings)  # What loads on first use, such as the suffix list, is then shared.
        gc.freeze()  # So that collections in the children leave the pages that they share alone.
        self._tend(
            self._others,
            until=lambda: self._model.is_published and self._knowledge.is_published,
            seconds=_WAIT_FOR_MODEL,
        )
        self._tend(self._gateways, until=lambda: True, seconds=0)

    def run(self) -> None:
        while not self._stop_asked:
            self._tend(self._gateways + self._others, until=lambda: self._stop_asked, seconds=5, tick=0.1)
            notify("WATCHDOG=1")

    def stop(self) -> None:
        """The gateways go first, and the workers are kept alive for them."""
        for listener in self._listeners.values():
            listener.close()
        self._stop(self._gateways, _WAIT_FOR_GATEWAYS)
        self._pool = None
        self._stop(self._others, _WAIT_FOR_THE_REST)

    def _stop(self, children: list[Child], seconds: float) -> None:
        for how in (signal.SIGTERM, signal.SIGKILL):
            for child in children:
                child.stop(how)
            everyone = self._gateways + self._others
            self._tend(everyone, until=lambda: not any(child.pid for child in children), seconds=seconds)

    def _tend(
        self, children: list[Child], until: Callable[[], bool], seconds: float, tick: float = 0.01
    ) -> None:
        deadline = time.monotonic() + seconds
        while True:
            if self._pool:
                self._pool.tend()
            for child in children:
                child.tend(patience=self._settings.daemon.deadline)
            reap_orphans(self._gateways + self._others)
            if until() or time.monotonic() > deadline:
                return
            if received := signal.sigtimedwait(_SIGNALS, tick):
                self._stop_asked |= received.si_signo in (signal.SIGTERM, signal.SIGINT)
                if received.si_signo == signal.SIGHUP:
                    self._reload()

    def _reload(self) -> None:
        try:
            new = self._origin.load()
        except Exception as error:  # noqa: BLE001 - the edge: no config file may stop the daemon.
            metrics.ERRORS.labels("config").inc()
            log.error("reload refused", error=str(error))
            return
        self._settings, changed = reloaded(self._settings, new)
        self._live.post(self._settings)
        self._watcher.wanted |= bool(new.imap.accounts) and not self._stop_asked
        log.info("reloaded", needs_restart=changed)

    def _gateway(self, outbox: Outbox) -> Child:
        name, live = outbox.gateway, self._live
        serve = import_module(f"spamd.gateways.{_GATEWAYS[name]}").serve
        # Enough that each worker finds its next message waiting, whatever slow mail holds.
        workers = self._queue.client(min(2 * live().daemon.workers, _MOST_CHANNELS) + MOST_SLOW)
        screen = Dispatcher(workers, outbox, live)

        def run(stop: threading.Event) -> None:
            keep_to_one_core()
            serve(self._listeners[name], screen, live, stop)

        return Child(name, run)

    def _files(self) -> list[Path]:
        named = [*privileges.files_in(self._settings), *filter(None, [self._origin.file])]
        return [*privileges.CODE, *named, *self._settings.data.glob("*")]

    def _run_confined(self, role: str, run: Callable[[threading.Event], None], stop: threading.Event) -> None:
        privileges.shed(privileges.CODE if role in _WITHOUT_FILES else self._files())
        # A socket that is open anywhere takes connections, which would wait in vain during a stop.
        for name, listener in self._listeners.items():
            if name != ("metrics" if role == "monitor" else role):
                listener.close()
        run(stop)
