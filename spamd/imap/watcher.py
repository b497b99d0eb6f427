"""The watcher's loop: follows the settings, holds this host's leases, and starts the polls."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event, Thread

from spamd import metrics
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.imap import polling
from spamd.imap.account_list import AccountList
from spamd.imap.accounts import Account
from spamd.imap.auto_recall import recall_reported
from spamd.imap.context import WatchContext
from spamd.imap.mailbox import Mailbox
from spamd.imap.outcome import CurrentScore
from spamd.imap.polling import AccountPoller
from spamd.imap.purge import purge_samples
from spamd.store import recalls, watching
from spamd.store.database import Database
from spamd.store.watching import Key

_TICK = 0.2
_RENEW_SECONDS = watching.LEASE.total_seconds() / 4
_RETRY_SECONDS = 2
_TIDY_SECONDS = 3600
_WAIT_FOR_POLLS = 2
_JOB_SECONDS = 5


def watch(
    settings: Callable[[], Settings],
    stop: Event,
    current_score: CurrentScore = lambda _: None,
) -> None:
    """Watch the accounts until `stop` is set. The live model's score weighs each opinion."""
    watcher, fault = None, metrics.Fault("watcher")
    while not stop.is_set():
        try:
            current = settings()
            if watcher and watcher.context.settings is not current:
                watcher.close()
                watcher = None
            watcher = watcher or _Watcher(
                WatchContext(current, Database(current), _holder(current), current_score)
            )
            watcher.tick()
            fault.clear()
        except Exception as error:  # noqa: BLE001
            fault.note(error)
            stop.wait(_RETRY_SECONDS)
    if watcher:
        watcher.close()
        with suppress(SpamdError):
            watching.release(watcher.context.database, watcher.context.holder)
        watcher.context.close()


def tidy(database: Database) -> None:
    """For a daemon with no accounts, and so no watcher: let what earlier accounts left behind expire."""
    watching.claim(database, _holder(database.settings), {})
    purge_samples(database, time.time())
    recalls.expire(database, datetime.now(UTC))


def _holder(settings: Settings) -> str:
    """The same after a restart, so that no daemon waits out its own lease, and unlike any other's."""
    return f"{socket.gethostname()}:{os.path.realpath(settings.data)}"


class _Watcher:
    def __init__(self, context: WatchContext) -> None:
        self.context = context
        self._account_list = AccountList(context.settings.imap.accounts)
        self._accounts: dict[Key, Account] = {}
        self._pollers: dict[Key, AccountPoller] = {}
        self._by_server: dict[str, list[AccountPoller]] = {}
        self._leaving: list[AccountPoller] = []
        self._poll_ended = Event()
        self._renew_at = self._report_at = 0.0
        self._reported: dict[Key, tuple[object, ...]] = {}
        self._jobs: Thread | None = None
        self._jobs_at = self._expire_at = 0.0
        self._job_fault = metrics.Fault("watcher")

    def tick(self) -> None:
        if self._account_list.changed.is_set():
            self._accounts, self._renew_at, self._jobs_at = self._account_list.accounts(), 0, 0
            self.context.accounts = max(len(self._accounts), 1)
        now = time.monotonic()
        if now >= self._renew_at or (now >= self._report_at and self._has_news()):
            self._renew()
        if now >= self._jobs_at and not (self._jobs and self._jobs.is_alive()):
            self._jobs_at = now + (_JOB_SECONDS if self._accounts else _TIDY_SECONDS)
            self._jobs = Thread(target=self._do_jobs, daemon=True)
            self._jobs.start()
        self._poll_ended.clear()
        for server, pollers in self._by_server.items():
            leaving = (poller for poller in self._leaving if poller.mailbox.account.key.server == server)
            polling.start_due(pollers, leaving, self.context.settings.imap.connections)
        self._poll_ended.wait(_TICK)

    def close(self) -> None:
        self._account_list.close()
        self._assign({})
        deadline = time.monotonic() + _WAIT_FOR_POLLS
        while any(poller.busy for poller in self._leaving) and time.monotonic() < deadline:
            time.sleep(0.02)
        if self._jobs:
            self._jobs.join(_WAIT_FOR_POLLS)
        self.context.close()

    def _do_jobs(self) -> None:
        """On a thread of their own, as a recall waits for servers."""
        try:
            purge_samples(self.context.database, time.time())
            if time.monotonic() >= self._expire_at:
                recalls.expire(self.context.database, datetime.now(UTC))
                self._expire_at = time.monotonic() + _TIDY_SECONDS
            if self.context.settings.imap.auto_recall:
                recall_reported(self.context, self._accounts)
            self._job_fault.clear()
        except Exception as error:  # noqa: BLE001
            self._job_fault.note(error)

    def _has_news(self) -> bool:
        self._report_at = time.monotonic() + 2 * _TICK
        return any(poller.health[:2] != self._reported.get(key) for key, poller in self._pollers.items())

    def _renew(self) -> None:
        healths = dict.fromkeys(self._accounts, watching.Health())
        healths |= {key: poller.health for key, poller in self._pollers.items() if key in healths}
        held = watching.claim(self.context.database, self.context.holder, healths)
        self._renew_at = time.monotonic() + (_RENEW_SECONDS if self._accounts else _TIDY_SECONDS)
        self._reported = {key: health[:2] for key, health in healths.items()}
        self._assign(held)

    def _assign(self, held: dict[Key, int]) -> None:
        self._leaving = [poller for poller in self._leaving if poller.busy]
        for key, poller in list(self._pollers.items()):
            if key not in held or poller.mailbox.account != self._accounts[key]:
                poller.cancelled.set()
                self._leaving.append(self._pollers.pop(key))
        self._by_server = defaultdict(list)
        for key, revision in held.items():
            if key not in self._pollers:
                self._pollers[key] = AccountPoller(
                    Mailbox(self.context, self._accounts[key]), self._poll_ended
                )
            self._pollers[key].mailbox.check_revision(revision)
            self._by_server[key.server].append(self._pollers[key])
        for pollers in self._by_server.values():
            polling.choose_idlers(pollers, self.context.settings.imap.connections)
