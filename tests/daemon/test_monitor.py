import contextlib
import json
import os
import re
import socket
import sqlite3
import subprocess
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from spamd.config import Settings
from spamd.daemon.health import NAMED_ACCOUNTS
from spamd.gateways.milter_client import deliver
from spamd.labels import Verdict
from spamd.learning.trainer import scoring_fault
from spamd.store import tallies, watching
from spamd.store.database import Database
from spamd.store.watching import Health, Key, State
from tests import samples
from tests.daemon.traffic import recorded, verdict
from tests.servers.daemon import NO_DNS, SPAMD, Daemon
from tests.servers.process import need, wait_until

CONFIG = "[daemon]\nworkers = 2\n[store]\nlock_wait_seconds = 0.5\n"


@pytest.fixture
def daemon(folder):
    with Daemon(folder, CONFIG) as daemon:
        wait_until(lambda: daemon.get("/health") == (200, "ok\n"), "health")
        yield daemon


def store(data):
    return Database.open(Settings(data=data))


def tallied(data):
    with store(data) as database:
        return tallies.since(database, date.min)[Verdict.UNTRAINED]


def send(daemon, count):
    for number in range(count):
        deliver(daemon.milter, samples.ham(number))


def test_counts_are_right_across_workers_and_restarts_and_are_stored_once(daemon):
    send(daemon, 5)
    wait_until(lambda: daemon.metric("spamd_tallied_verdicts_total") == 5, "the tally")
    for child in daemon.children("worker") + daemon.children("milter") + daemon.children("monitor"):
        child.kill()
    wait_until(lambda: daemon.metric("spamd_process_restarts_total") == 4, "the restarts")
    send(daemon, 3)
    assert daemon.metric("spamd_verdicts_total", verdict="untrained") == 8
    assert daemon.metric("spamd_latency_seconds_count") == 8
    daemon.stop()
    assert tallied(daemon.data) == 8


def test_verdicts_are_stored_with_no_metrics_address(folder):
    daemon = Daemon(folder)
    with daemon.log.open("wb") as log:
        command = [
            *SPAMD,
            "--config",
            daemon.config,
            "--data",
            daemon.data,
            "serve",
            "--milter",
            daemon.milter,
        ]
        daemon.process = subprocess.Popen(command, stderr=log, env=os.environ | NO_DNS)
    try:
        assert "metrics" not in wait_until(lambda: daemon.events("ready"), "the start")[0]
        send(daemon, 2)
        wait_until(lambda: tallied(daemon.data) == 2, "the tally")
    finally:
        daemon.stop()


def test_a_thousand_accounts_give_few_series_and_all_pass_promtool_and_are_documented(daemon):
    daemon.teach_samples(25)
    now = datetime.now(UTC)
    accounts = {Key(f"user{n}", "imap"): Health(State.WATCHING, None, now) for n in range(998)}
    accounts[Key("slow", "imap")] = Health(State.WATCHING, None, now - timedelta(hours=1))
    accounts[Key('z"\n\\', "imap")] = Health(State.FAILING, "wrong password", now - timedelta(days=9))
    with store(daemon.data) as database:
        watching.claim(database, "another host", accounts)
    assert daemon.metric("spamd_imap_accounts", state="watching") == 999
    assert daemon.metric("spamd_imap_accounts", state="failing") == 1
    assert daemon.metric("spamd_imap_account_up") == NAMED_ACCOUNTS - 1
    assert 3600 <= daemon.metric("spamd_imap_lag_seconds") < 7200
    assert daemon.metric("spamd_ledger_lessons", label="ham", source="postmaster") == 25

    wait_until(lambda: daemon.metric("spamd_model_ready"), "the model")
    send(daemon, 1)
    page = daemon.get("/metrics")[1]
    subprocess.run([need("promtool"), "check", "metrics"], input=page.encode(), check=True)
    assert page.count("\nspamd_") < 150
    manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\w+)", page) if f"`{name}`" not in manual] == []


@contextlib.contextmanager
def locked(file):
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextlib.contextmanager
def absent(file):
    file.parent.rename(file.parent.with_name("away"))
    yield
    file.parent.with_name("away").rename(file.parent)


@pytest.mark.parametrize(("outage", "cause"), [(locked, "is locked"), (absent, "unable to open")])
def test_health_names_the_fault_and_no_count_is_lost_to_it(daemon, outage, cause):
    with outage(daemon.data / "spamd.db"):
        send(daemon, 2)
        wait_until(lambda: cause in daemon.get("/health")[1], "the cause")
        assert daemon.get("/health")[0] == 503
        assert "\nspamd_healthy 0.0\n" in daemon.get("/metrics")[1]
        assert daemon.metric("spamd_verdicts_total") == 2
    wait_until(lambda: daemon.get("/health")[0] == 200 and tallied(daemon.data) == 2, "recovery")


def test_pages_answer_beside_a_silent_client_and_a_database_that_cannot_be_read(folder):
    with Daemon(folder, "[store]\nlock_wait_seconds = 600\n") as daemon:
        with (
            socket.create_connection(("127.0.0.1", daemon.metrics_port)),
            contextlib.closing(sqlite3.connect(daemon.data / "spamd.db", timeout=60)) as other,
        ):
            other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            status, text = daemon.get("/health")
            assert (status, "does not answer" in text) == (503, True)
            assert daemon.get("/elsewhere")[0] == 404
        wait_until(lambda: daemon.get("/health")[0] == 200, "recovery")


def test_health_and_status_tell_while_mail_passes_unscored_and_that_mail_has_records(trained):
    with trained("[daemon]\ndeadline = 0.5") as daemon:
        wait_until(lambda: daemon.get("/health")[0] == 200, "health")
        settings, frozen = (
            Settings(data=daemon.data),
            [psutil.Process(daemon.process.pid), *daemon.children("worker")],
        )
        for process in frozen:
            process.suspend()
        assert verdict(daemon, samples.spam()) == "unscored"
        assert daemon.get("/health") == (503, "mail is passing unscored: no verdict within the deadline\n")
        wait_until(lambda: "unscored" in scoring_fault(settings), "the fault")
        assert not json.loads(daemon.cli("status", "--json", check=False).stdout)["ready"]
        for process in reversed(frozen):
            process.resume()
        wait_until(lambda: daemon.get("/health")[0] == 200 and not scoring_fault(settings), "recovery")
    assert [record.verdict for record in recorded(daemon.data)] == ["unscored"]
