"""CPU, throughput and memory as a milter, beside rspamd trained on the same mail.

spamd has its history on and DNS off. Both run 2 workers on unix sockets and take turns under 8 clients.
Each figure is the median of the rounds.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks import harness
from tests.servers.daemon import Daemon

WARM_UP = 200
# The figures of milter-load, with the targets for our ratio to rspamd's classifier alone.
FIGURES = {
    "cpu_ms_per_message": ("CPU a message", "ms", {"at_most": 1 / 4}),
    "per_second": ("Messages a second", "", {"at_least": 3}),
    "memory_mib": ("Memory (PSS)", "MiB", {"at_most": 0.67}),
    "p99_ms": ("Latency, p99", "ms", {}),
}


def measure(address: str, index: Path, pids: list[int]) -> dict[str, float]:
    """milter-load stops counting at the last verdict, and the history is written after that."""
    figures = harness.milter_load(address, index, pids)
    at_the_end = sum(map(harness.cpu_seconds, pids))
    time.sleep(harness.SETTLING_SECONDS)
    figures["cpu_ms_per_message"] += (
        (sum(map(harness.cpu_seconds, pids)) - at_the_end) * 1000 / figures["messages"]
    )
    return figures


def compare(report: harness.Report, name: str, options: argparse.Namespace) -> None:
    lessons, unseen = harness.halves(name)
    with harness.scratch() as folder:
        train = harness.write_index(folder / "train", lessons)
        warm_up = harness.write_index(folder / "warm-up", islice(cycle(unseen), WARM_UP))
        replay = harness.write_index(folder / "replay", islice(cycle(unseen), options.messages))
        daemon = Daemon(folder, milter=f"unix:{folder}/ours.sock", options=("--workers", "2"))
        daemon.cli("learn", "--index", train)
        with daemon, harness.rspamd(folder / "theirs.sock", train, options.rules) as peer:
            milters = {daemon.milter: [daemon.process.pid], f"unix:{folder}/theirs.sock": peer}
            for address in milters:
                harness.milter_load(address, warm_up)
            rounds = [
                [measure(address, replay, pids) for address, pids in milters.items()]
                for _ in range(options.rounds)
            ]
            harness.require_scores(daemon)
    report.heading(
        f"{name}: spamd against rspamd's {'rules + Bayes' if options.rules else 'classifier alone'}"
    )
    for key, (title, unit, target) in FIGURES.items():
        ours, theirs = (median(run[key] for run in runs) for runs in zip(*rounds, strict=True))
        report.ratio(title, ours, theirs, unit, **({} if options.rules else target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=harness.SPEED_CORPORA)
    parser.add_argument("--rules", action="store_true", help="run rspamd's local rules as well as its Bayes")
    parser.add_argument("--messages", type=int, default=2000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options, report = parser.parse_args(), harness.Report()
    for name in options.corpora:
        compare(report, name, options)
    report.finish()


if __name__ == "__main__":
    main()
