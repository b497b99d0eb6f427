"""How soon the IMAP watcher learns a move, and what a pass costs, against real Dovecot on this machine.

    python -m benchmarks.watcher [idle] [inbox] [site]

It needs Dovecot 2.3, and runs it as by default: a process for each login, and a delay after a failed one.
"""

import argparse
import json
import os
import random
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from sqlalchemy import select

from benchmarks.harness import Report, cpu_seconds, memory_mib, scratch, seconds
from spamd.config import Settings
from spamd.config.loading import Origin
from spamd.imap.accounts import accounts_of
from spamd.imap.context import WatchContext
from spamd.imap.mailbox import Mailbox
from spamd.imap.session import connect
from spamd.store.database import Database
from spamd.store.opinions import opinions
from spamd.store.watching import Health, State, account_states, claim
from tests.samples import ham, spam
from tests.servers.daemon import Daemon
from tests.servers.dovecot import Dovecot
from tests.servers.process import wait_until

ACCOUNTS, BIG_INBOX, MOVES = 1000, 100_000, 20
PATIENCE = 1200
DEFAULTS = """
service imap-login {
  service_count = 1
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0600
  }
}
"""


def fill(dovecot: Dovecot, user: str, numbers: range) -> None:
    """Write an Inbox of read mail that is a week old."""
    home = dovecot.home / "users"
    owner, then = home.stat(), time.time() - 7 * 24 * 3600
    for part in ("", "mail", "mail/cur", "mail/new", "mail/tmp"):
        (home / user / part).mkdir()
        os.chown(home / user / part, owner.st_uid, owner.st_gid)
    for number in numbers:
        file = home / user / "mail/cur" / f"{int(then)}.M{number:09}.benchmark:2,S"
        file.write_bytes(ham(number))
        os.utime(file, (then, then))


@contextmanager
def watched(folder: Path, config: str, accounts: int, report: Report) -> Iterator[tuple[Daemon, Database]]:
    def passed() -> bool:
        time.sleep(accounts / 1000)
        return sum(state.state is State.WATCHING for state in account_states(database)) == accounts

    with Daemon(folder, config) as daemon, Database.open(Settings(data=daemon.data)) as database:
        report.figure(
            "first pass, with its sample", seconds(lambda: wait_until(passed, timeout=PATIENCE)), "s"
        )
        yield daemon, database


def move_to_junk(dovecot: Dovecot, user: str) -> None:
    with dovecot.client(user) as client:
        client.select_folder("INBOX")
        client.move(client.search("*"), "Junk")


def time_moves(report: Report, dovecot: Dovecot, daemon: Daemon) -> None:
    """From the end of the user's MOVE until the lesson is in the model that scores."""

    def learned() -> float:
        return daemon.metric("spamd_model_lessons", label="spam")

    times = []
    for number in range(MOVES):
        dovecot.deliver("alice", spam(number))
        time.sleep(random.Random(number).uniform(1, 4))
        move_to_junk(dovecot, "alice")
        times.append(seconds(lambda count=number: wait_until(lambda: learned() > count)))
    report.figure("from a move to the model, median", statistics.median(times), "s")
    report.figure(f"from a move to the model, worst of {MOVES}", max(times), "s", at_most=2)


def one_account(report: Report, folder: Path, messages: int) -> None:
    report.heading(f"One account under IDLE, with an Inbox of {messages:,}")
    with Dovecot(folder, extra=DEFAULTS) as dovecot:
        fill(dovecot, "alice", range(messages))
        with dovecot.client("alice") as client:
            client.select_folder("INBOX")  # Dovecot builds its index, which a real Inbox has.
        with watched(folder, dovecot.account("alice"), 1, report) as (daemon, _):
            time_moves(report, dovecot, daemon)
            report.figure("the watcher's memory", memory_mib(daemon.children("watcher")[0].pid), "MiB")
            time_recall(report, daemon, folder)
            report.figure("commands in a pass, login to logout", commands(daemon), "", at_most=6)


def time_recall(report: Report, daemon: Daemon, folder: Path) -> None:
    """Of a saved message that the history lacks, so that no date narrows the search."""
    (folder / "recalled.eml").write_bytes(ham(1))
    recall = partial(daemon.cli, "recall", "--yes", folder / "recalled.eml")
    report.figure("`spamd recall`", seconds(recall), "s")
    assert json.loads(daemon.cli("recall", "--list", "--json").stdout)[0]["messages"] == 1


def commands(daemon: Daemon) -> int:
    """Count what a pass over alice's unchanged account sends, by making one with the daemon stopped."""
    daemon.stop()
    settings = Origin(daemon.config, {"data": str(daemon.data)}).load()
    (account,) = accounts_of(settings.imap.accounts[0])
    with Database.open(settings) as database, connect(account, 60) as session:
        claim(database, "benchmark", {account.key: Health()})
        Mailbox(WatchContext(settings, database, "benchmark", lambda _: None), account).sync(session)
    return int(session._imap.tagnum)


def site(report: Report, folder: Path) -> None:
    report.heading(f"{ACCOUNTS:,} accounts of 50 messages, beside a bad password and a hung server")
    users = [f"user{number}" for number in range(ACCOUNTS)]
    (folder / "users").write_text("\n".join(users))
    (folder / "wrong").write_text("wrong")
    with (
        Dovecot(folder, [*users, "locked"], extra=DEFAULTS) as dovecot,
        socket.create_server(("127.0.0.1", 0)) as hung,
    ):
        for number, user in enumerate(users):
            fill(dovecot, user, range(50 * number, 50 * number + 50))
        config = dovecot.account(users_file=folder / "users")
        config += dovecot.account("locked", password_file=folder / "wrong")
        config += dovecot.account("silent", port=hung.getsockname()[1])
        with watched(folder, config, ACCOUNTS, report) as (daemon, database):
            watcher = daemon.children("watcher")[0]
            time_site_moves(report, dovecot, database, random.Random(0).sample(users, 3 * MOVES))
            most, before = 0, (cpu_seconds(watcher.pid), dovecot.log().count("Login: "))
            for _ in range(400):
                most = max(most, len(watcher.net_connections()))
                time.sleep(0.1)
            passes = dovecot.log().count("Login: ") - before[1]
            report.figure(
                "the watcher's CPU for an unchanged account",
                (cpu_seconds(watcher.pid) - before[0]) / passes * 1000,
                "ms",
            )
            report.figure("most connections seen at once", most, "", at_most=21)
            report.figure("the watcher's memory", memory_mib(watcher.pid), "MiB")
            daemon.config.write_text(dovecot.account(users_file=folder / "users"))  # With no hung server.
            time_recall(report, daemon, folder)


def time_site_moves(report: Report, dovecot: Dovecot, database: Database, users: list[str]) -> None:
    """One user moves a message each second, so that the moves fall all over the watcher's round."""
    moved = {}
    for user in users:
        move_to_junk(dovecot, user)
        moved[user] = time.time()
        time.sleep(1)

    def heard() -> dict[str, datetime]:
        time.sleep(1)
        with database.read() as connection:
            return dict(connection.execute(select(opinions.c.teacher, opinions.c.made)).all())

    wait_until(lambda: heard().keys() >= set(users), timeout=PATIENCE)
    delays = {user: made.timestamp() - moved[user] for user, made in heard().items() if user in moved}
    report.figure("from a move to its opinion, median", statistics.median(delays.values()), "s")
    report.figure(f"from a move to its opinion, worst of {len(users)}", max(delays.values()), "s", at_most=58)


TRIALS: dict[str, Callable[[Report, Path], None]] = {
    "idle": lambda report, folder: one_account(report, folder, 100),
    "inbox": lambda report, folder: one_account(report, folder, BIG_INBOX),
    "site": site,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"{', '.join(TRIALS)}; default: all")
    report = Report()
    for name in parser.parse_args().trials or TRIALS:
        with scratch() as folder:
            (TRIALS.get(name) or parser.error(f"no trial is called {name}"))(report, folder)
    report.finish()


if __name__ == "__main__":
    main()
