"""What every process has counted, joined with what the store knows, as a Prometheus collector.

A database that is slow or broken only takes the store's figures away, and becomes the fault.
"""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

import prometheus_client
from prometheus_client.core import GaugeMetricFamily, Metric, Sample
from prometheus_client.registry import Collector

from spamd import metrics
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.daemon import shared_metrics
from spamd.daemon.recorder import Recorder
from spamd.labels import Label, Source, Verdict
from spamd.store import opinions, outgoing, tallies
from spamd.store.database import Database, StoreError
from spamd.store.ledger import Ledger
from spamd.store.watching import AccountState, State, account_states

#: The most accounts that get a series of their own. Those that are down come first.
NAMED_ACCOUNTS = 20
_STORE_PATIENCE_SECONDS = 3

# Shared like any other count, so that a new monitor goes on where the last one stopped.
_TALLIED = prometheus_client.Counter("spamd_tallied_verdicts", "Verdicts written to the store.", ["verdict"])


class HealthCollector(Collector):
    def __init__(
        self, settings: Callable[[], Settings], recorder: Recorder, probe: Callable[[], str]
    ) -> None:
        """`probe` has a message scored, and says what went wrong."""
        self._recorder, self._probe = recorder, probe
        self._database = Database(settings())
        self._reader, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._reading: Future[list[Metric]] | None = None
        self._write_fault = metrics.Fault("monitor")
        # increase() misses the step from nothing to 1, so these series start at 0.
        for label, source in itertools.product(Label, Source):
            metrics.LESSONS.labels(label, source)

    def collect(self) -> Iterator[Metric]:
        counted = self._counted()
        stored, fault = self._examine(counted)
        yield from counted + stored
        yield GaugeMetricFamily("spamd_healthy", "1 while /health answers 200.", not fault)

    def fault(self) -> str:
        """Why the daemon is unhealthy, or nothing."""
        return self._examine(self._counted())[1]

    def tally(self) -> None:
        """Write the new verdicts. While the trainer fails, write even none, to learn the cause."""
        counted = self._counted()
        new = _by_verdict(counted, "spamd_verdicts") - _by_verdict(counted, "spamd_tallied_verdicts")
        try:
            if new or _trainer_fails(counted):
                tallies.add(self._database, new)
        except StoreError as error:
            self._write_fault.note(error)
            return
        self._write_fault.clear()
        for verdict, count in new.items():
            _TALLIED.labels(verdict).inc(count)

    def _counted(self) -> list[Metric]:
        self._recorder.drain()
        return shared_metrics.counted()

    def _examine(self, counted: Sequence[Metric]) -> tuple[list[Metric], str]:
        with self._lock:
            if not self._reading or self._reading.done():
                self._reading = self._reader.submit(_read_store, self._database)
            reading = self._reading
        try:
            stored, fault = reading.result(_STORE_PATIENCE_SECONDS), ""
        except TimeoutError:
            stored, fault = [], f"{self._database.name} is locked, or does not answer"
        except StoreError as error:
            stored, fault = [], str(error)
        if not fault and _trainer_fails(counted):
            fault = f"the trainer cannot use {self._database.name}: see the log"
        return stored, self._write_fault.cause or fault or self._probe()


def _samples(counted: Sequence[Metric], name: str) -> Iterator[Sample]:
    return (sample for metric in counted if metric.name == name for sample in metric.samples)


def _trainer_fails(counted: Sequence[Metric]) -> bool:
    return any(sample.value == 0 for sample in _samples(counted, "spamd_store_up"))


def _by_verdict(counted: Sequence[Metric], name: str) -> Counter[Verdict]:
    totals = Counter[Verdict]()
    for sample in _samples(counted, name):
        totals[Verdict(sample.labels["verdict"])] += int(sample.value)
    return totals


def _read_store(database: Database) -> list[Metric]:
    with database.read() as connection:
        census, accounts = Ledger(database).census(), account_states(database)
        held = opinions.held(connection)
        suspects = sorted(outgoing.abusers(database, datetime.now(UTC)).items())[:NAMED_ACCOUNTS]
    lessons = {kind: census.get(kind, 0) for kind in itertools.product(Label, Source)}
    return [
        _gauge("spamd_ledger_lessons", "Lessons in the ledger.", ["label", "source"], lessons),
        _gauge(
            "spamd_outgoing_suspect",
            "1 while a login looks hijacked.",
            ["login", "sign"],
            dict.fromkeys(suspects, 1),
        ),
        GaugeMetricFamily(
            "spamd_held_batches", f"Batches of moves that wait for `{COMMAND} review`.", len(held)
        ),
        GaugeMetricFamily("spamd_held_messages", "The messages in them.", sum(one.messages for one in held)),
        *_watcher(accounts),
    ]


def _watcher(accounts: Sequence[AccountState]) -> Iterator[Metric]:
    states = Counter(account.state for account in accounts)
    yield _gauge("spamd_imap_accounts", "Watched accounts.", ["state"], {(s,): states[s] for s in State})
    ups = {(one.name, one.server): one.state in (State.STARTING, State.WATCHING) for one in accounts}
    named = dict(sorted(ups.items(), key=itemgetter(1))[:NAMED_ACCOUNTS])
    yield _gauge("spamd_imap_account_up", "0 if an account is not being read.", ["account", "server"], named)
    now = datetime.now(UTC)
    # One wrong password has an alert of its own, and must not hide how the other accounts are doing.
    passes = [one.last_pass for one in accounts if one.last_pass and one.state != State.FAILING]
    lag = (now - min([now, *passes])).total_seconds()
    yield GaugeMetricFamily("spamd_imap_lag_seconds", "The longest time since an account was read.", lag)
    held_back = sum(account.held_back for account in accounts)
    yield GaugeMetricFamily("spamd_imap_held_back", "Recent moves over the daily limit.", held_back)


def _gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=labels)
    for label_values, value in values.items():
        gauge.add_metric(label_values, value)
    return gauge
