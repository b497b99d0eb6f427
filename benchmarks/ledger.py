"""The ledger under a real daemon: how soon a lesson is in use, and that size and memory level off."""

import argparse
import itertools
import os
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks import harness
from spamd import logs
from spamd.config import Settings
from spamd.config.store import Store
from spamd.labels import Label, Source
from spamd.learning.trainer import SAVE_LESSONS, refresh
from spamd.mail.parse import parse
from spamd.store import models
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Vote
from tests.servers.daemon import Daemon
from tests.servers.postgres import Postgres

FULL = 2 * Store().max_lessons


def endless_votes() -> Iterator[Vote]:
    """The corpus over and over, the classes in turn, each time as a new message."""
    rows = harness.corpus("spamassassin")
    mail = {label: [parse(file.read_bytes()) for kind, file in rows if kind == label] for label in Label}
    for pair in zip(*map(itertools.cycle, mail.values()), strict=False):
        for label, one in zip(Label, pair, strict=True):
            yield Vote(os.urandom(16), one, label, Source.MOVE, "alice")


def wait_until_in_use(ledger: Ledger, hosts: Sequence[Daemon]) -> None:
    newest = ledger.newest(ledger.head().position).timestamp()
    for host in hosts:
        while host.metric("spamd_model_updated_timestamp_seconds") < newest - 0.001:
            time.sleep(0.05)


def delays(report: harness.Report, url: str | None, folder: Path, hosts: int, target: float) -> None:
    config = f'[store]\nurl = "{url}"' if url else ""
    daemons, votes = [Daemon(folder / f"host{number}", config) for number in range(hosts)], endless_votes()
    with ExitStack() as stack:
        settings = Settings(data=daemons[0].data, store=Store(url=url))
        ledger = Ledger(stack.enter_context(Database.open(settings)))
        ledger.teach(first := list(itertools.islice(votes, FULL - 400)))
        refresh(ledger)
        for daemon in daemons:
            wait_until_in_use(ledger, [stack.enter_context(daemon)])

        def delay(vote: Vote) -> float:
            time.sleep(random.uniform(0, 0.5))  # Out of step with the trainers' polling.
            ledger.teach([vote])
            return harness.seconds(lambda: wait_until_in_use(ledger, daemons))

        def rebuilding(_: Vote) -> bool:
            return models.mark(ledger.database).revision < ledger.head().revision

        took = {"quiet": list(map(delay, itertools.islice(votes, 20)))}
        ledger.withdraw(first[0].digest, "alice")
        took["while rebuilding"] = list(map(delay, itertools.takewhile(rebuilding, votes)))
    for name, times in took.items():
        report.figure(f"{name}: median", statistics.median(times), "s")
        report.figure(f"{name}: slowest of {len(times)}", max(times), "s", at_most=target)


def growth(report: harness.Report, folder: Path) -> None:
    votes, sizes, memories = endless_votes(), [], []
    with Daemon(folder) as daemon, Database.open(Settings(data=daemon.data)) as database:
        ledger = Ledger(database)
        for times in range(1, 11):
            memory = 0.0
            for _ in range(FULL // 500):
                ledger.teach(list(itertools.islice(votes, 500)))
                wait_until_in_use(ledger, [daemon])
                memory = max(memory, harness.memory_mib(daemon.process.pid))
            # The model is saved in a pause, and is a quarter of the file.
            while models.mark(database).position < ledger.head().position - SAVE_LESSONS:
                memory = max(memory, harness.memory_mib(daemon.process.pid))
                time.sleep(0.05)
            sizes.append((daemon.data / "spamd.db").stat().st_size / 2**20)
            memories.append(memory)
            report.figure(f"{times * FULL:,} lessons: file", sizes[-1], "MiB")
            report.figure(f"{times * FULL:,} lessons: peak memory (PSS)", memory, "MiB")
    report.ratio("file, at 10 times the cap and at 3", sizes[-1], sizes[2], "MiB", at_most=1.1)
    report.ratio("memory, at 10 times the cap and at 3", memories[-1], memories[2], "MiB", at_most=1.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("sqlite", "postgres", "growth"))
    part, report = parser.parse_args().part, harness.Report()
    logs.configure("warning")
    with harness.scratch() as folder:
        if part == "sqlite":
            report.heading("Seconds until a lesson is in use: a full ledger on SQLite")
            delays(report, None, folder, hosts=1, target=2)
        elif part == "postgres":
            report.heading("Seconds until a lesson is in use on all three hosts: a full ledger on PostgreSQL")
            with Postgres(folder) as server:
                delays(report, server.new_database(), folder, hosts=3, target=5)
        else:
            report.heading("Ten times the cap of lessons")
            growth(report, folder)
    report.finish()


if __name__ == "__main__":
    main()
