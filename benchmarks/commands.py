"""The time of every command, on a small ledger and on a full one. Quick ones give the median of three."""

import argparse
import json
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks import harness
from spamd.config.store import Store
from spamd.gateways.milter_client import deliver
from tests import samples
from tests.servers.daemon import Daemon

LESSONS_OF_EACH = {"small": 100, "full": Store().max_lessons - 10}  # Past the limit, it would shrink.
TARGETS = {"--help": 0.2, "check MESSAGE": 0.6, "serve, until ready": 3}
QUICK_SECONDS = 1.5


def timed(report: harness.Report, name: str, once: Callable[[], float]) -> None:
    times = [once()]
    if times[0] < QUICK_SECONDS:
        times += [once(), once()]
    report.figure(name, median(times), "s", at_most=TARGETS.get(name))


def until_ready(daemon: Daemon) -> float:
    """`ready` is logged even if the model is slow to load, so wait for a verdict that shows it has."""
    started = time.perf_counter()
    with daemon:
        while "verdict=unscored" in deliver(daemon.milter, samples.ham()).headers["X-Spam-Status"]:
            time.sleep(0.02)
        return time.perf_counter() - started


def time_site(report: harness.Report, size: str, folder: Path) -> None:
    def command(
        name: str, *arguments: object, stdin: Callable[[], bytes] = bytes, check: bool = True
    ) -> None:
        words = arguments or name.split()
        timed(report, name, lambda: harness.seconds(lambda: site.cli(*words, stdin=stdin(), check=check)))

    site, rows, numbers = Daemon(folder), harness.corpus("spamassassin"), count()
    # So that `doctor` asks no resolver, and no other daemon on this host.
    site.config.write_text(
        "[dns]\nenabled = false\n"
        f'[listen]\nmilter = "{site.milter}"\nmetrics = "inet:127.0.0.1:{site.metrics_port}"\n'
    )
    lessons = harness.repeated("spamassassin", LESSONS_OF_EACH[size])
    mboxes, message = harness.write_mboxes(folder, lessons), rows[-1][1]
    report.heading(f"A {size} ledger: {len(lessons):,} messages")
    report.figure("learn, all of them", harness.seconds(lambda: site.cli("learn", *mboxes)), "s")
    timed(report, "serve, until ready", lambda: until_ready(site))
    command("--help")
    command("check MESSAGE", "check", message)
    command("check, 1,000 messages", "check", "--index", harness.write_index(folder / "index", rows[-1000:]))
    command("explain MESSAGE", "explain", message)
    for name in ("status", "lessons", "lessons --json", "lessons suspects", "calibrate"):
        command(name)
    command("backup", "backup", "--force", folder / "backup")
    command("restore", "restore", "--force", folder / "backup")
    with site:
        traffic = harness.write_index(
            folder / "traffic", [row for row in lessons if row[1].stat().st_size < 9000]
        )
        harness.milter_load(site.milter, traffic)
        for name in ("history", "history --subject free", "explain 1", "report", "lists", "review"):
            command(name)
        command("allow SENDER", "allow", "friend@example.net")
        command("doctor", check=False)
        command(
            "learn MESSAGE, beside the daemon",
            "learn",
            "--ham",
            "-",
            stdin=lambda: samples.ham(next(numbers)),
        )
    command("learn MESSAGE", "learn", "--ham", "-", stdin=lambda: samples.ham(next(numbers)))
    ids = (lesson["id"] for lesson in json.loads(site.cli("lessons", "--json").stdout))
    forget = ("lessons", "forget", "--yes")
    timed(report, "lessons forget", lambda: harness.seconds(lambda: site.cli(*forget, next(ids))))
    command("erase ADDRESS", "erase", "--yes", "nobody@example.net")
    if size == "small":
        command("demo")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ledger", choices=LESSONS_OF_EACH, help="only this one")
    chosen, report = parser.parse_args().ledger, harness.Report()
    for size in [chosen] if chosen else LESSONS_OF_EACH:
        with harness.scratch() as folder:
            time_site(report, size, folder)
    report.finish()


if __name__ == "__main__":
    main()
