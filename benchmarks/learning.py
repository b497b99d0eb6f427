"""How long `learn` takes beside the peers' bulk modes, and what learning does to scoring's latency."""

import argparse
import contextlib
import json
import multiprocessing
import os
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks import harness
from spamd.gateways.milter_client import deliver
from tests.servers.daemon import Daemon

SA_LEARN_PATIENCE = 20  # Seconds. Cut off, its time is a lower bound.
LESSONS_WHILE_SCORING = 5000
QUIET_SECONDS = 8
PAUSE_SECONDS = 0.003


def bogofilter(folder: Path) -> None:
    for label, option in (("spam", "-s"), ("ham", "-n")):
        command = ["bogofilter", "-C", "-d", folder, option, "-M", "-I", folder / f"{label}.mbox"]
        subprocess.run(command, check=True)


def sa_learn(folder: Path, mboxes: list[str | Path]) -> None:
    command = [
        "sa-learn",
        "--local",
        "--quiet",
        "--max-size=0",
        f"--dbpath={folder}/bayes",
        "--mbox",
        *mboxes,
    ]
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(
            command, env={**os.environ, "HOME": str(folder)}, check=True, timeout=SA_LEARN_PATIENCE
        )


def rspamd_ready(folder: Path, train: Path | None) -> float:
    started = time.perf_counter()
    with harness.rspamd(folder / "rspamd.sock", train):
        return time.perf_counter() - started


def bulk(report: harness.Report, name: str) -> None:
    """The median of three rounds, each from nothing."""
    rows, rounds = harness.corpus(name), []
    with harness.scratch() as folder:
        mboxes = harness.write_mboxes(folder, rows)
        for number in range(3):
            (folder / "wordlist.db").unlink(missing_ok=True)
            ours = harness.seconds(partial(Daemon(folder / str(number)).cli, "learn", *mboxes))
            rounds.append((ours, harness.seconds(lambda: bogofilter(folder))))
    report.heading(f"{name}: learning {len(rows)} messages from mbox files")
    report.ratio("bogofilter -M", *map(median, zip(*rounds, strict=True)), "s", at_most=3)


def other_filters(report: harness.Report, name: str) -> None:
    rows = harness.corpus(name)
    with harness.scratch() as folder:
        mboxes = harness.write_mboxes(folder, rows)
        ours = harness.seconds(lambda: Daemon(folder).cli("learn", *mboxes))
        report.heading(f"{name}: learning {len(rows)} messages from mbox files")
        index = harness.write_index(folder / "index", rows)
        theirs = rspamd_ready(folder, index) - rspamd_ready(folder, None)
        report.ratio("rspamd, by HTTP, less its start", ours, theirs, "s", at_most=1)
        theirs = harness.seconds(lambda: sa_learn(folder, mboxes))
        report.ratio(f"sa-learn, cut off at {SA_LEARN_PATIENCE} s", ours, theirs, "s", at_most=1)


def p99_until(done: Callable[[], bool], daemon: Daemon, messages: list[bytes]) -> float:
    """Score one message after another, and return the 99th percentile in milliseconds."""
    times = []
    for raw in cycle(messages):
        times.append(harness.seconds(lambda: deliver(daemon.milter, raw)) * 1000)  # noqa: B023
        if done():
            break
        time.sleep(PAUSE_SECONDS)
    return quantiles(times, n=100)[-1]


def teach(daemon: Daemon, mboxes: list[str | Path]) -> None:
    """Return once the scoring model has every lesson."""
    daemon.cli("learn", *mboxes)
    total = sum(json.loads(daemon.cli("status", "--json").stdout)["lessons"].values())
    while daemon.metric("spamd_model_lessons") < total:
        time.sleep(0.5)


def while_scoring(report: harness.Report, name: str) -> None:
    rows = harness.corpus(name)
    rows = random.Random(0).sample(rows, len(rows))
    known, new = rows[: len(rows) // 6], rows[len(rows) // 6 :]
    messages = [path.read_bytes() for _, path in known]
    with harness.scratch() as folder:
        daemon = Daemon(folder, milter=f"unix:{folder}/milter.sock", options=("--workers", "2"))
        daemon.cli("learn", "--index", harness.write_index(folder / "index", known))
        mboxes = harness.write_mboxes(folder, islice(cycle(new), LESSONS_WHILE_SCORING))
        with daemon:
            end = time.monotonic() + QUIET_SECONDS
            quiet = p99_until(lambda: time.monotonic() > end, daemon, messages)
            # Not a thread, whose turns with the interpreter would count as the daemon's latency.
            teaching = multiprocessing.get_context("fork").Process(target=teach, args=(daemon, mboxes))
            teaching.start()
            busy = p99_until(lambda: not teaching.is_alive(), daemon, messages)
            if teaching.exitcode:
                raise SystemExit("learning failed")
            harness.require_scores(daemon)
    report.heading(f"{name}: scoring while {LESSONS_WHILE_SCORING} lessons are learned, against quiet")
    report.ratio("Latency, p99", busy, quiet, "ms", at_most=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {"bulk": bulk, "others": other_filters, "latency": while_scoring}
    parser.add_argument("part", choices=parts)
    parser.add_argument("corpora", nargs="*", default=harness.SPEED_CORPORA)
    options, report = parser.parse_args(), harness.Report()
    for name in options.corpora:
        parts[options.part](report, name)
    report.finish()


if __name__ == "__main__":
    main()
