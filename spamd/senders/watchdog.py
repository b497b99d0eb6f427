"""Keeps watch on the resolver and the DNS lists, so that mail waits for neither while it is out of order."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

import structlog
from prometheus_client import Gauge

from spamd.config.dns import Dns, DnsList
from spamd.senders.answers import Answer, Kind, Outcome
from spamd.senders.dns_lists import Fault, fault_of
from spamd.senders.lookups import Checks, harmless
from spamd.senders.resolver import Resolver, ask_afresh

SILENT = Gauge("spamd_dns_resolver_silent", "Gateways that get no answer from the DNS resolver.")
SET_ASIDE = Gauge("spamd_dns_list_set_aside", "Gateways that have set this DNS list aside.", ["zone"])

#: Seconds between the tests of a list that is sound, that answers wrongly, and that does not answer.
RETEST_SOUND, RETEST_WRONG, RETEST_SILENT = 3600, 300, 15
_PROBE_TIMEOUT, _PROBE_PAUSE = 1.5, 1.0


def probe(servers: Sequence[str]) -> Answer:
    """Ask for the root's servers, which every resolver has at hand, and no sender can slow down."""
    return ask_afresh(servers, [(".", Kind.NS)], _PROBE_TIMEOUT)[0]


class Watchdog:
    """Owns the resolver of one gateway, for as long as the DNS settings stay as they are."""

    def __init__(self, settings: Dns) -> None:
        self.resolver = Resolver(settings.servers)
        self.checks = Checks(self.resolver)
        self.resolver_up = True
        self._settings = settings
        self._faults: dict[DnsList, Fault | None] = dict.fromkeys(settings.lists)
        self._closed = threading.Event()
        self._start(self._test_resolver)
        for one in self._faults:
            self._start(partial(self._test_list, one))

    def lists(self, kind: str) -> tuple[DnsList, ...]:
        """Return the lists of this kind that are not set aside."""
        return tuple(one for one, fault in self._faults.items() if one.kind == kind and not fault)

    def close(self) -> None:
        """Stop, and take back the alerts, which are about settings that no longer hold."""
        self._closed.set()
        self.resolver.doubted.set()
        self.resolver.close()
        SILENT.set(0)
        for one in self._faults:
            SET_ASIDE.labels(one.name).set(0)

    def _start(self, test: Callable[[], float]) -> None:
        """Repeat a test, which returns the seconds until the next."""

        def repeat() -> None:
            pause = 0.0
            while not self._closed.wait(pause):
                pause = RETEST_SILENT
                with harmless():
                    pause = test()

        threading.Thread(target=repeat, name="dns watchdog", daemon=True).start()

    def _test_resolver(self) -> float:
        if self.resolver_up and self.resolver.heard:
            self.resolver.doubted.wait()
        if self._closed.is_set():
            return 0
        self.resolver.doubted.clear()
        started = time.monotonic()
        if probe(self._settings.servers).outcome is not Outcome.SILENT:
            self.resolver.heard = time.monotonic()
        up = self.resolver.heard >= started
        if not self._closed.is_set():
            if up and not self.resolver_up:
                structlog.get_logger().info("resolver is back")
            elif self.resolver_up and not up:
                structlog.get_logger().warning(
                    "resolver is silent", effect="mail passes with no sender checks"
                )
            self.resolver_up = up
            SILENT.set(not up)
        return _PROBE_PAUSE

    def _test_list(self, one: DnsList) -> float:
        fault = fault_of(one, self._settings.servers)
        if not self._closed.is_set():
            if fault and fault != self._faults[one]:
                structlog.get_logger().warning("list set aside", zone=one.name, problem=fault.problem)
            elif self._faults[one] and not fault:
                structlog.get_logger().info("list is back", zone=one.name)
            self._faults[one] = fault
            SET_ASIDE.labels(one.name).set(bool(fault))
        return RETEST_SOUND if not fault else RETEST_WRONG if fault.answered else RETEST_SILENT
