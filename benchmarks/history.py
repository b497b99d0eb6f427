"""The history at its cap: the time of each search, the bytes of a record, and the CPU that it adds.

The records are those that the filter makes of real mail. Each is varied, so that no two are the same: a
third of the senders are seen once, and a third of the subjects.
"""

import argparse
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks import harness
from spamd.admin import report as reports
from spamd.config import Settings
from spamd.config.store import Store
from spamd.filter.envelope import Envelope
from spamd.filter.record import record_of
from spamd.filter.screening import screen
from spamd.labels import Verdict
from spamd.learning.trainer import current
from spamd.mail.delivery import Delivery
from spamd.store.database import Database
from spamd.store.history import actions, records, search
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import FILE_NAME, History
from spamd.store.history.erasure import Erasure
from spamd.store.history.record import Record
from spamd.store.history.search import Search
from tests.servers.daemon import Daemon

USERS, DOMAINS, DAYS = 3000, 30, 29
BATCH, PAGE = 2000, 50


def real_records(folder: Path) -> list[Record]:
    lessons, unseen = harness.halves("modern-mixed")
    teacher = Daemon(folder / "teacher")
    teacher.cli("learn", "--index", harness.write_index(folder / "lessons", lessons))
    settings, envelope = Settings(data=teacher.data), Envelope()
    with Database.open(settings) as database:
        scorer = current(database).scorer
    raws = [path.read_bytes() for _, path in unseen + harness.corpus("spamassassin")[::3]]
    return [
        record_of(raw, envelope, screen(raw, envelope, scorer, settings), settings, scorer) for raw in raws
    ]


def varied(real: list[Record], count: int) -> Iterator[Record]:
    made, began = random.Random(0), datetime.now(UTC) - timedelta(DAYS)
    for number in range(count):
        like, new, client = made.choice(real), made.randbytes(20).hex(), ".".join(map(str, made.randbytes(4)))
        sender = f"{new[:7]}@{new[7:15]}.example" if number % 3 == 0 else like.sender
        domain, readers = sender.partition("@")[2], made.sample(range(USERS), 3 if number % 10 == 0 else 1)
        yield replace(
            like,
            time=began + timedelta(DAYS * number / count),
            queue_id=new[15:26].upper(),
            client=client,
            helo=f"mta{number % 97}.{domain}",
            mail_from=f"bounce-{new[26:]}@mail.{domain}" if number % 2 else sender,
            recipients=tuple(f"user{user}@domain{user % DOMAINS}.example" for user in readers),
            sender=sender,
            subject=f"{like.subject} #{number}" if number % 3 == 1 else like.subject,
            message_id=f"{made.randbytes(16).hex()}@{domain}",
            digest=made.randbytes(16),
            signature=like.signature if number % 4 == 0 else made.randbytes(len(like.signature)),
            delivery=Delivery(client, True, ("good-standing",) * (number % 2), (domain,)),
            other_filter="rspamd",
            other_spam=(like.verdict is Verdict.SPAM) != (number % 50 == 0),
        )


def fill(history: History, real: list[Record], count: int) -> None:
    made = varied(real, count)
    while batch := list(islice(made, BATCH)):
        records.write(history, batch)
        if history.settings.store.url and batch[-1].id % (10 * BATCH) == 0:
            history.erase_deleted()  # At the pace of real mail, autovacuum does this.


def size(history: History) -> int:
    if not history.settings.store.url:
        return (history.settings.data / FILE_NAME).stat().st_size
    total = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE relname ~ '^history_'"
    with history.read() as connection:
        return int(connection.exec_driver_sql(total).scalar_one())


def searches(report: harness.Report, history: History, count: int) -> None:
    """What is rare and old is the worst case, since the whole index must be read."""
    old, today = search.by_id(history, 22), datetime.now(UTC).date()
    rare = old.sender.partition("@")[2]
    asked = {
        "one-off sender": (Search(sender=old.sender), 0.1),
        "one-off sender's domain": (Search(sender=rare), 0.1),
        "unknown sender": (Search(sender="nobody@nowhere.example"), 0.1),
        "unknown domain": (Search(sender="nowhere.example"), 0.1),
        "recipient": (Search(recipient=old.recipients[0]), 0.1),
        "recipient, verdict and sender": (Search(rare, old.recipients[0], verdict=old.verdict), 0.1),
        "an hour, four weeks ago": (Search(since=old.time, until=old.time + timedelta(hours=1)), 0.1),
        "piece of an address": (Search(sender=rare[:7]), None),
        "common subject": (Search(subject="your"), 1),
        "unknown subject": (Search(subject="not in any subject"), 1),
    }
    work = {
        name: (lambda one=one: search.search(history, one, PAGE), most) for name, (one, most) in asked.items()
    }
    work["digest"] = lambda: search.by_digests(history, [old.digest]), None
    work["near-duplicates"] = lambda: search.alike(history, old.digest, old.signature, limit=PAGE), None
    with Database.open(history.settings) as database:
        work["report of 30 days"] = (
            lambda: reports.gather(database, history, today - timedelta(DAYS), today),
            None,
        )
        report.heading(f"{count:,} records in {history.name}")
        for name, (run, most) in work.items():
            report.figure(
                f"Search: {name}",
                median(harness.seconds(run) for _ in range(5)) * 1000,
                "ms",
                at_most=most and most * 1000,
            )
    report.figure("A record on disk", size(history) / count, "bytes", at_most=600)


def upkeep(report: harness.Report, history: History) -> None:
    """These change the history, so they come last."""
    newest, before = search.search(history, Search(), 20_000), size(history)
    acts = Act.DELIVERED, Act.READ
    done = [UserAction(one.digest, one.recipients[0], act, one.time) for one in newest for act in acts]
    actions.note(history, done)
    report.figure(
        "A step in what became of a message, on disk", (size(history) - before) / len(done), "bytes"
    )
    later = search.oldest(history) + timedelta(history.settings.history.keep_days, minutes=10)
    report.figure("Expire ten minutes of mail", harness.seconds(lambda: records.expire(history, later)), "s")
    user, before = newest[0].recipients[0], time.process_time()
    Erasure(history, user, [user]).carry_out()
    report.figure("Erase a user, CPU", time.process_time() - before, "s")


def added_cpu(report: harness.Report, name: str, options: argparse.Namespace) -> None:
    """One daemon, with the history on and off by turns. Two differ by several percent in any case."""
    lessons, unseen = harness.halves(name)
    with harness.scratch() as folder:
        replay = harness.write_index(folder / "replay", islice(cycle(unseen), options.messages))
        daemon = Daemon(folder, milter=f"unix:{folder}/milter.sock")
        daemon.cli("learn", "--index", harness.write_index(folder / "train", lessons))
        with daemon:
            rounds = [
                [cpu_ms(daemon, enabled, replay, options.messages) for enabled in ("true", "false")]
                for _ in range(1 + options.rounds)
            ]
            harness.require_scores(daemon)
        with History.open(Settings(data=daemon.data)) as history:
            if search.search(history, Search(), 1)[0].id != len(rounds) * options.messages:
                raise SystemExit("the history was not on for just half of the mail")
    report.heading(f"{name}: the history on, against off")
    report.ratio("CPU a message", *map(median, zip(*rounds[1:], strict=True)), "ms", at_most=1.1)


def cpu_ms(daemon: Daemon, enabled: str, replay: Path, messages: int) -> float:
    daemon.reload(f"[history]\nenabled = {enabled}")
    before = harness.cpu_seconds(daemon.process.pid)
    harness.milter_load(daemon.milter, replay)
    time.sleep(1.5)  # The last batch is written.
    return (harness.cpu_seconds(daemon.process.pid) - before) * 1000 / messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["spamassassin", "modern-mixed"], help="for the CPU")
    parser.add_argument("--records", type=int, default=3_000_000)
    parser.add_argument("--data", type=Path, help="keep the records in this folder, and use them again")
    parser.add_argument("--url", help="an empty PostgreSQL database, in place of SQLite")
    parser.add_argument("--messages", type=int, default=4000, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    options, report = parser.parse_args(), harness.Report()
    with (
        harness.scratch() as folder,
        History.open(Settings(data=options.data or folder, store=Store(url=options.url))) as history,
    ):
        if options.records:
            if not search.oldest(history):
                fill(history, real_records(folder), options.records)
            searches(report, history, options.records)
            if not options.data:
                upkeep(report, history)
    for name in options.corpora if options.rounds else ():
        added_cpu(report, name, options)
    report.finish()


if __name__ == "__main__":
    main()
