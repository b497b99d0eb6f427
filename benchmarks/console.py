"""The console of a large site: the time of each page, and what its heaviest use does to the mail.

The site has a full history, a full ledger, and thousands of list entries and preferences.
"""

import argparse
import shutil
import threading
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks import harness
from benchmarks.history import USERS, fill, real_records
from spamd.config import Settings
from spamd.labels import Label
from spamd.store import lists, preferences
from spamd.store.database import Database
from spamd.store.history import actions, search
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import FILE_NAME, History
from spamd.store.ledger import Ledger
from spamd.store.lists import Entry, Kind
from spamd.store.preferences import Preference
from tests.servers.daemon import Daemon
from tests.servers.process import free_port
from tests.web.visitor import Visitor

PASSWORD = "benchmark"
ENTRIES, PREFERENCES, CORRECTED = 5000, 10_000, 20_000


def furnish(daemon: Daemon, options: argparse.Namespace) -> list[str]:
    """Return the pages to time."""
    settings, now = Settings(data=daemon.data), datetime.now(UTC)
    mail = islice(cycle(harness.corpus("spamassassin")), options.lessons)
    daemon.cli("learn", *harness.write_mboxes(daemon.folder, mail))
    daemon.cli("web-password", "--stdin", stdin=PASSWORD.encode())
    if options.history:
        shutil.copy(options.history, daemon.data / FILE_NAME)
    with Database.open(settings) as database, History.open(settings) as history:
        if not options.history:
            fill(history, real_records(daemon.folder), options.records)
        newest = search.search(history, search.Search(), CORRECTED)
        actions.note(
            history, [UserAction(one.digest, one.recipients[0], Act.REPORTED, now) for one in newest]
        )
        lists.add(database, [Entry(Kind.BLOCK, f"sender{number}.example") for number in range(ENTRIES)])
        moves = [(f"user{at % USERS}", at.to_bytes(16), f"list{at}@example.net") for at in range(PREFERENCES)]
        with database.write() as connection:
            preferences.add(connection, [Preference(*move, Label.SPAM, "", False, now) for move in moves])
        old, lesson = search.by_id(history, 22), next(Ledger(database).lessons())
    return [
        *("/", "/?days=90", "/?domain=domain1.example"),
        *(
            "/history",
            "/history?before=1000",
            f"/history?from={old.sender}",
            f"/history?to={old.recipients[0]}",
        ),
        f"/history?until={old.time + timedelta(hours=1):%Y-%m-%dT%H:%M}&verdict=spam",
        *("/history?subject=your", "/history?subject=not+in+any+subject", "/history?from=nobodyatall"),
        *(f"/history/{old.id}", f"/history/{newest[0].id}"),
        *("/review", "/review?show=suspects", "/review?show=disputed", "/review?show=recalls"),
        *("/lists", "/lists?show=preferences"),
        *(
            "/lessons",
            "/lessons?label=ham&user=postmaster",
            "/lessons?text=nothing+has+this",
            f"/lessons/{lesson.id}",
        ),
        *("/accounts", "/try", "/threshold"),
    ]


def time_pages(report: harness.Report, visitor: Visitor, pages: list[str]) -> None:
    report.heading("Each page, the median of five")
    for page in pages:
        took = median(harness.seconds(lambda page=page: visitor.get(page)) for _ in range(5))
        report.figure(page[:44], took * 1000, "ms", at_most=300)


def disturb(report: harness.Report, daemon: Daemon, visitor: Visitor) -> None:
    """Four visitors search without pause while the thresholds are measured."""
    replay = harness.write_index(daemon.folder / "replay", harness.corpus("spamassassin")[:3000])
    harness.milter_load(daemon.milter, replay)
    alone, stop = harness.seconds(lambda: harness.milter_load(daemon.milter, replay)), threading.Event()

    def browse() -> None:
        while not stop.is_set():
            visitor.get("/history?subject=not+in+any+subject")

    visitor.post("/threshold")
    visitors = [threading.Thread(target=browse) for _ in range(4)]
    for one in visitors:
        one.start()
    time.sleep(1)
    beside = harness.seconds(lambda: harness.milter_load(daemon.milter, replay))
    stop.set()
    for one in visitors:
        one.join()
    harness.require_scores(daemon)
    report.heading("The filter at full speed: beside a busy console, against alone")
    report.ratio("3,000 messages", beside, alone, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=3_000_000)
    parser.add_argument("--history", type=Path, help="copy this history.db, which benchmarks.history made")
    parser.add_argument("--lessons", type=int, default=20_000)
    options, report, port = parser.parse_args(), harness.Report(), free_port()
    with harness.scratch() as folder:
        daemon = Daemon(folder, options=["--web", f"inet:127.0.0.1:{port}"])
        pages = furnish(daemon, options)
        with daemon:
            visitor = Visitor(f"http://127.0.0.1:{port}", PASSWORD)
            time_pages(report, visitor, pages)
            disturb(report, daemon, visitor)
    report.finish()


if __name__ == "__main__":
    main()
