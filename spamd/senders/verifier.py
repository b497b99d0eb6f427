"""Gives a gateway the sender checks for each message, as far as the settings and the resolver allow them."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from spamd.config import Settings
from spamd.config.dns import Dns
from spamd.senders.relays import Client
from spamd.senders.verification import Verification

if TYPE_CHECKING:
    from spamd.senders.watchdog import Watchdog


class Verifier:
    """One for each gateway. It follows the settings as they are reloaded."""

    def __init__(
        self, settings: Callable[[], Settings], before_waiting: Callable[[], None] = lambda: None
    ) -> None:
        self._settings, self._before_waiting = settings, before_waiting
        self._dns = Dns(enabled=False)
        self._watchdog: Watchdog | None = None
        self._lock = threading.Lock()

    def begin(self, client: Client | None, outgoing: bool = False) -> Verification:
        settings = self.refresh()
        if outgoing:
            return Verification(settings, None)
        watchdog = self._watchdog
        if watchdog and watchdog.resolver_up:
            return self._by_dns(settings, client, watchdog, self._before_waiting)
        return Verification(settings, client)

    def refresh(self) -> Settings:
        """Take up new DNS settings, and test the resolver and the lists that they name."""
        settings = self._settings()
        if settings.dns is not self._dns:
            self._use(settings.dns)
        return settings

    def close(self) -> None:
        self._use(Dns(enabled=False))

    def _use(self, dns: Dns) -> None:
        with self._lock:
            if dns != self._dns:
                if self._watchdog:
                    self._watchdog.close()
                self._watchdog = None
                if dns.enabled:
                    self._start(dns)
            self._dns = dns  # Last, so that until now other messages wait at the lock.

    def _start(self, dns: Dns) -> None:
        # Their libraries take 10 MB, which no other process needs.
        from spamd.senders.by_dns import VerificationByDns
        from spamd.senders.lookups import harmless
        from spamd.senders.watchdog import Watchdog

        self._by_dns = VerificationByDns
        with harmless():
            self._watchdog = Watchdog(dns)
