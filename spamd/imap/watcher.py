"""The watcher's loop: follows the settings, holds this host's leases, and starts visits. It never raises."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from spamd import metrics
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.imap import visits
from spamd.imap.accounts import Account
from spamd.imap.mailbox import Mailbox, Site
from spamd.imap.roster import Roster
from spamd.imap.teaching import Judge
from spamd.imap.visits import Visitor
from spamd.labels import Category
from spamd.store import watching
from spamd.store.database import Database
from spamd.store.watching import Key

_TICK = 0.2
_RENEW_SECONDS = watching.LEASE.total_seconds() / 4
_RETRY_SECONDS = 2
_TIDY_SECONDS = 3600
_WAIT_FOR_VISITS = 2


def watch(settings: Callable[[], Settings], stop: Event, judge: Judge = lambda _: Category.UNTRAINED) -> None:
    """Watch the accounts until `stop` is set. `judge` keeps spam that we missed out of the samples."""
    watcher, reported = None, None
    while not stop.is_set():
        try:
            current = settings()
            if watcher and watcher.site.settings is not current:
                watcher.close()
                watcher = None
            watcher = watcher or _Watcher(Site(current, Database(current), _holder(current), judge))
            watcher.tick()
            reported = None
        except Exception as error:  # noqa: BLE001
            if str(error) != reported:
                metrics.failed("watcher", error)
            reported = str(error)
            stop.wait(_RETRY_SECONDS)
    if watcher:
        watcher.close()
        with suppress(SpamdError):
            watching.release(watcher.site.database, watcher.site.holder)
        watcher.site.database.close()


def _holder(settings: Settings) -> str:
    """The same after a restart, so that no daemon waits out its own lease, and unlike any other's."""
    return f"{socket.gethostname()}:{os.path.realpath(settings.data)}"


class _Watcher:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._roster = Roster(site.settings.imap.accounts)
        self._accounts: dict[Key, Account] = {}
        self._visitors: dict[Key, Visitor] = {}
        self._by_server: dict[str, list[Visitor]] = {}
        self._leaving: list[Visitor] = []
        self._visit_ended = Event()
        self._renew_at = self._report_at = 0.0
        self._reported: dict[Key, tuple[object, ...]] = {}

    def tick(self) -> None:
        if self._roster.changed.is_set():
            self._accounts, self._renew_at = self._roster.accounts(), 0
            self.site.accounts = max(len(self._accounts), 1)
        now = time.monotonic()
        if now >= self._renew_at or (now >= self._report_at and self._has_news()):
            self._renew()
        self._visit_ended.clear()
        for server, visitors in self._by_server.items():
            leaving = (visitor for visitor in self._leaving if visitor.mailbox.account.key.server == server)
            visits.start_due(visitors, leaving, self.site.settings.imap.connections)
        self._visit_ended.wait(_TICK)

    def close(self) -> None:
        self._roster.close()
        self._assign({})
        deadline = time.monotonic() + _WAIT_FOR_VISITS
        while any(visitor.busy for visitor in self._leaving) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.site.database.close()

    def _has_news(self) -> bool:
        self._report_at = time.monotonic() + 2 * _TICK
        return any(visitor.health[:2] != self._reported.get(key) for key, visitor in self._visitors.items())

    def _renew(self) -> None:
        healths = dict.fromkeys(self._accounts, watching.Health())
        healths |= {key: visitor.health for key, visitor in self._visitors.items() if key in healths}
        held = watching.claim(self.site.database, self.site.holder, healths)
        self._renew_at = time.monotonic() + (_RENEW_SECONDS if self._accounts else _TIDY_SECONDS)
        self._reported = {key: health[:2] for key, health in healths.items()}
        self._assign(held)

    def _assign(self, held: dict[Key, int]) -> None:
        self._leaving = [visitor for visitor in self._leaving if visitor.busy]
        for key, visitor in list(self._visitors.items()):
            if key not in held or visitor.mailbox.account != self._accounts[key]:
                visitor.dismissed.set()
                self._leaving.append(self._visitors.pop(key))
        self._by_server = defaultdict(list)
        for key, revision in held.items():
            if key not in self._visitors:
                self._visitors[key] = Visitor(Mailbox(self.site, self._accounts[key]), self._visit_ended)
            self._visitors[key].mailbox.check_revision(revision)
            self._by_server[key.server].append(self._visitors[key])
        for visitors in self._by_server.values():
            visits.seat(visitors, self.site.settings.imap.connections)
