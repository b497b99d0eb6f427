"""What the speed benchmarks share: mail, scratch space, the cost of a process, and the report.

Run each benchmark from the top of the checkout, as `python -m benchmarks.NAME`, on a quiet machine.
They read ../shared/corpora and call ../shared/tools.
"""

import contextlib
import json
import mailbox
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import psutil

from spamd.mail.mailboxes import read_index
from tests.servers.daemon import Daemon

SHARED = Path(__file__).resolve().parents[2] / "shared"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spamd-milter-benchmarks"
SPEED_CORPORA = ["spamassassin", "modern-early", "lists-early"]
#: How long after its verdict a message may still cost CPU, until its record is in the history.
SETTLING_SECONDS = 1.2

#: A message's label and its file.
Row = tuple[str, Path]


def corpus(name: str) -> list[Row]:
    """Return a corpus, oldest first. `modern-mixed` is all the modern mail, shuffled."""
    if name == "modern-mixed":
        rows = corpus("modern-early") + corpus("modern-spam") + corpus("modern-ham")
        return random.Random(0).sample(rows, len(rows))
    if not (CACHE / name).is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with scratch(CACHE) as folder:
            subprocess.run(["tar", "-xf", SHARED / "corpora" / f"{name}.tar.xz", "-C", folder], check=True)
            (folder / name).rename(CACHE / name)
    return [(str(label), path) for label, _, path in read_index(CACHE / name / "index")]


def halves(name: str) -> tuple[list[Row], list[Row]]:
    """Return the mail to train on, and other mail to score."""
    rows = corpus(name)
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def spread(rows: list[Row], count: int) -> list[Row]:
    """Return at most this many, from all through the rows."""
    return [rows[at] for at in sorted(random.Random(0).sample(range(len(rows)), min(count, len(rows))))]


def repeated(name: str, each: int) -> list[Row]:
    """Return this many spams and as many hams of a corpus, going round it as often as that takes."""
    by_label = ([row for row in corpus(name) if row[0] == label] for label in ("spam", "ham"))
    return [row for some in by_label for row in islice(cycle(some), each)]


def write_index(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(f"{label} {file}\n" for label, file in rows))
    return path


def write_mboxes(folder: Path, rows: Iterable[Row]) -> list[str | Path]:
    """Write spam.mbox and ham.mbox, and return them as arguments of `learn`. Repeats get new Message-IDs."""
    boxes = {label: mailbox.mbox(folder / f"{label}.mbox") for label in ("spam", "ham")}
    seen = Counter()
    for label, file in rows:
        raw = re.sub(rb"\AFrom .*\n", b"", file.read_bytes())
        boxes[label].add(re.sub(rb"(?im)^message-id:\s*<?", rb"\g<0>" + b"x" * seen[file], raw, count=1))
        seen[file] += 1
    for box in boxes.values():
        box.close()
    return ["--spam", folder / "spam.mbox", "--ham", folder / "ham.mbox"]


@contextlib.contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="spamd-bench-", dir=parent) as name:
        Path(name).chmod(0o755)
        yield Path(name)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def family(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process and its descendants, those that have ended too."""
    return sum(sum(process.cpu_times()[:4]) for process in family(pid))


def memory_mib(pid: int) -> float:
    return sum(process.memory_full_info().pss for process in family(pid)) / 2**20


def milter_load(address: str, index: Path, pids: Iterable[int] = (), clients: int = 8) -> dict[str, float]:
    """Replay an index at a milter, and return the report of the milter-load tool."""
    command = [sys.executable, SHARED / "tools/milter-load", address.rpartition(":")[2], index]
    command += ["--limit", "1000000", "--clients", str(clients), "--pids", *map(str, pids)]
    report = json.loads(subprocess.check_output(command))
    if report["with_headers"] != report["messages"]:
        sys.exit(f"{address} left messages without a verdict: {report}")
    return report


def require_scores(daemon: Daemon) -> None:
    """Stop if the daemon passed mail without judging it, which would be cheap and prove nothing."""
    for verdict in ("unscored", "untrained"):
        if count := daemon.metric("spamd_verdicts_total", verdict=verdict):
            sys.exit(f"{count:.0f} messages were {verdict}: {daemon.events('failure')[:3]}")


@contextlib.contextmanager
def rspamd(socket: Path, train: Path | None = None, rules: bool = False) -> Iterator[list[int]]:
    """Run rspamd as a milter with 2 workers, cut off from the network. Yields its and Redis's process ids."""
    with scratch() as state:
        command = [sys.executable, SHARED / "tools/peer-scores", "serve", "rspamd", state, socket]
        command += [*(["--train", train] if train else []), *([] if rules else ["--bayes-only"])]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
            try:
                ready = peer.stdout.readline().split()
                if not ready:
                    sys.exit("rspamd did not start: run `scripts/install-test-servers --benchmarks`")
                yield [int(pid) for pid in ready[1:]]
            finally:
                peer.terminate()


class Report:
    """Prints one line for each figure as it comes. `finish` exits non-zero if a target was missed."""

    def __init__(self) -> None:
        self.missed = 0

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def figure(self, name: str, value: float, unit: str, *, at_most: float | None = None) -> None:
        self._line(f"{name:44}{value:10.2f} {unit:7}", value, at_most, None)

    def ratio(
        self,
        name: str,
        ours: float,
        theirs: float,
        unit: str,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        text = f"{name:44}{ours:10.2f} against {theirs:8.2f} {unit:7} ratio {ours / theirs:6.3f}"
        self._line(text, ours / theirs, at_most, at_least)

    def _line(self, text: str, value: float, at_most: float | None, at_least: float | None) -> None:
        if at_most is not None or at_least is not None:
            met = value <= at_most if at_least is None else value >= at_least
            target = f"<= {at_most:.3g}" if at_least is None else f">= {at_least:.3g}"
            text += f"  target {target:8} {'met' if met else 'MISSED'}"
            self.missed += not met
        print(f"  {text}".rstrip(), flush=True)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)
