"""Keeps the value of every metric in memory that the monitor can read, and adds them up for it.

prometheus_client's own way needs files in a folder, which can fill up or be removed. This memory has no
name. Each process writes a table of its own, and one that replaces another goes on with that one's table.
"""

import mmap
import threading
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from prometheus_client import values
from prometheus_client.core import Metric

_KEYS_SIZE = 1024 * 1024  # Pages that are never written cost nothing.
_MOST_SERIES = 8192


class _Series(msgspec.Struct, frozen=True, array_like=True):
    metric: str
    meaning: str
    kind: str
    name: str
    labels: tuple[tuple[str, str], ...]


class MetricsTable:
    """One process's values. Make it before any fork."""

    def __init__(self) -> None:
        self._keys = mmap.mmap(-1, _KEYS_SIZE)  # A line of JSON for each value.
        self.values = memoryview(mmap.mmap(-1, 8 * _MOST_SERIES)).cast("d")
        _tables.append(self)

    def use(self) -> None:
        """Make it this process's table."""
        _Value.table, _Value.lock = self, threading.Lock()

    def lines(self) -> list[bytes]:
        return self._keys[: self._keys.find(b"\0", 0)].split(b"\n")[:-1]

    def index(self, key: bytes) -> int:
        if key in (lines := self.lines()):
            return lines.index(key)
        end = sum(map(len, lines)) + len(lines)
        self._keys[end : end + len(key) + 1] = key + b"\n"
        return len(lines)


_tables: list[MetricsTable] = []


class _Value:
    """What prometheus_client asks of the class that holds one number."""

    _multiprocess = True
    table: MetricsTable
    lock: threading.Lock

    def __init__(
        self,
        kind: str,
        metric: str,
        name: str,
        label_names: Sequence[str],
        label_values: Sequence[str],
        meaning: str,
        **_: object,
    ) -> None:
        labels = tuple(zip(label_names, label_values, strict=True))
        self._key = msgspec.json.encode(_Series(metric, meaning, kind, name, labels))
        self._place: tuple[MetricsTable | None, int] = None, 0
        self.inc(0)

    def inc(self, amount: float) -> None:
        with self.lock:
            self.table.values[self._index()] += amount

    def set(self, value: float, timestamp: float | None = None) -> None:
        with self.lock:
            self.table.values[self._index()] = value

    def _index(self) -> int:
        if self._place[0] is not self.table:
            self._place = self.table, self.table.index(self._key)
        return self._place[1]


def share_metrics() -> None:
    """Call it before any metric is defined."""
    MetricsTable().use()
    values.ValueClass = _Value


def counted() -> list[Metric]:
    """Every metric, summed over the processes. So each gauge must be set by one process only."""
    totals = defaultdict[bytes, float](float)
    for table in _tables:
        for key, value in zip(table.lines(), table.values, strict=False):
            totals[key] += value
    metrics: dict[str, Metric] = {}
    so_far = 0.0
    for key, value in totals.items():
        series = msgspec.json.decode(key, type=_Series)
        metric = metrics.setdefault(series.metric, Metric(series.metric, series.meaning, series.kind))
        labels = dict(series.labels)
        # A histogram's buckets stand together and in order, and each includes those before it.
        so_far = so_far + value if "le" in labels else 0
        metric.add_sample(series.name, dict(labels), so_far or value)
        if labels.pop("le", None) == "+Inf":
            metric.add_sample(f"{series.metric}_count", labels, so_far)
    return list(metrics.values())
