"""The real daemon, and real processes, with a database that fails."""

import multiprocessing
import os
import random
import signal
import smtplib
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from threading import Event

import pytest

from spamd.cli import owner
from spamd.config import Settings
from spamd.learning import trainer
from spamd.store import models
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from tests import samples
from tests.daemon.traffic import load, unreachable_account, verdict
from tests.servers import daemon as daemons
from tests.servers.daemon import Daemon
from tests.servers.everything_on import everything_on
from tests.servers.next_hop import NextHop
from tests.servers.process import free_port, wait_until
from tests.store.lessons import HAM, digests, fingerprint, mixture, taught_by, vote
from tests.store.watch import CONFIG, PROBE, status, trainer_asleep, wait_for_lessons, wait_for_store


def learn_for_ever(settings, start, acknowledge):
    """Teach, relabel and save, as `spamd learn` does."""
    owner.act_as(settings.data)
    ledger = Ledger(Database.open(settings))
    for number in range(start, start + 1000):
        ledger.teach(mixture(number, number + 1))
        acknowledge.send(number)
        if number % 10_000 == 0:
            ledger.teach([vote(samples.spam(number), HAM)])
        if number % 5 == 4:
            trainer.refresh(ledger)


def kill_while_learning(daemon, start, seconds):
    """Return the votes that were acknowledged."""
    acknowledged, acknowledge = multiprocessing.Pipe(duplex=False)
    arguments = Settings(data=daemon.data), start, acknowledge
    teacher = multiprocessing.get_context("fork").Process(target=learn_for_ever, args=arguments)
    teacher.start()
    acknowledge.close()
    acknowledged.poll(60)
    time.sleep(seconds)
    teacher.kill()
    daemon.stop(signal.SIGKILL)
    teacher.join()
    assert teacher.exitcode == daemon.process.returncode == -signal.SIGKILL
    votes = []
    with acknowledged, suppress(EOFError):
        while True:
            votes += mixture(number := acknowledged.recv(), number + 1)
    return votes


@pytest.mark.timeout(900)
def test_after_100_kills_every_acknowledged_lesson_is_there_and_the_model_is_what_they_teach(folder):
    daemon, dice, taught = Daemon(folder, CONFIG), random.Random(0), []
    with everything_on(daemon):
        for kill in range(100):
            verdict(daemon.start(), PROBE)
            taught += kill_while_learning(daemon, 1000 * (kill + 1), dice.uniform(0, 0.4))
    daemon.config.write_text(CONFIG)
    with daemon, Database.open(Settings(data=daemon.data)) as database:
        ledger = Ledger(database)
        lessons, head = list(ledger.lessons()), ledger.head()
        assert len(taught) >= 200
        assert set(digests(taught)) <= set(digests(lessons))
        wait_until(lambda: models.mark(database).revision == head.revision, "the rebuild")
        wait_for_lessons(daemon, len(lessons))
        daemon.stop()
        assert models.mark(database) == (head.revision, head.position)
        assert fingerprint(models.load(database)) == taught_by(lessons)
    for name in ("spamd.db", "history.db"):
        with closing(sqlite3.connect(daemon.data / name)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert daemon.events("failure") == []


@contextmanager
def locked(daemon, file):
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield "another program holds it"


@contextmanager
def full(daemon, file):
    with (daemon.data / "filler").open("wb", buffering=0) as filler, ThreadPoolExecutor() as pool:
        freed = Event()

        def fill():  # Over and over, since the database frees a little as it goes.
            while not freed.wait(0.01):
                with suppress(OSError):
                    filler.write(bytes(1 << 22))

        pool.submit(fill)
        try:
            yield "its disk"
        finally:
            freed.set()
    (daemon.data / "filler").unlink()


@contextmanager
def with_mode(mode, daemon, file):
    file.chmod(mode)
    yield "that this user may write it"
    file.chmod(0o600)


unreadable = pytest.param(partial(with_mode, 0), id="unreadable")
read_only = pytest.param(partial(with_mode, 0o400), id="read_only")


@contextmanager
def corrupt(daemon, file):
    daemon.cli("backup", "--force", daemon.folder / "backup")
    file.write_bytes(os.urandom(100_000))
    yield "spamd restore"
    daemon.cli("restore", "--force", daemon.folder / "backup")


@pytest.fixture
def service(folder, fault):
    daemon = Daemon(folder, CONFIG)
    daemon.data.mkdir()
    with ExitStack() as stack:
        if fault is full:
            if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", daemon.data]).returncode:
                pytest.skip("needs the right to mount a small disk")
            stack.callback(subprocess.run, ["umount", "--lazy", daemon.data], check=True)
        stack.callback(daemon.stop)
        with Database.open(Settings(data=daemon.data)) as database:
            Ledger(database).teach(mixture(0, 40))
        yield daemon.start()


@pytest.mark.parametrize("fault", [locked, full, unreadable, read_only, corrupt])
def test_a_failing_database_leaves_the_last_good_model_in_use_and_shows_until_it_recovers(service, fault):
    wait_for_store(service, 1)
    before = status(service)
    with load(service, clients=1) as verdicts, fault(service, service.data / "spamd.db") as advice:
        wait_for_store(service, 0)
        wait_until(lambda: any(advice in event["error"] for event in service.events("failure")), advice)
        assert service.metric("spamd_errors_total", component="trainer") > 0
        assert service.get("/health")[0] == 503
        assert status(service) == before
    assert set(verdicts) == {"spam"}
    wait_until(lambda: service.get("/health")[0] == 200, "health")
    service.cli("learn", "--spam", "-", stdin=samples.spam(100))
    wait_for_lessons(service, 81)
    assert service.metric("spamd_process_restarts_total") == 0


def test_a_daemon_that_starts_on_a_corrupt_database_passes_mail_until_it_is_mended(folder):
    daemon = Daemon(folder, CONFIG).teach_samples()
    with corrupt(daemon, daemon.data / "spamd.db"):
        daemon.start()
        unscored = status(daemon)
    try:
        assert "verdict=unscored" in unscored
        wait_until(lambda: "verdict=spam" in status(daemon))
    finally:
        daemon.stop()


def test_the_daemon_follows_learn_forget_and_restore_with_no_pause_in_scoring(folder):
    with Daemon(folder, CONFIG).teach_samples() as daemon:
        daemon.cli("backup", folder / "backup")
        before = daemon.cli("check", "-", stdin=PROBE).stdout, status(daemon)
        daemon.cli("learn", "--ham", "-", stdin=PROBE)
        assert daemon.cli("check", "-", stdin=PROBE).stdout != before[0]
        wait_until(lambda: status(daemon) != before[1], "the lesson")
        daemon.cli("lessons", "forget", "--yes", "-", stdin=PROBE)
        wait_until(lambda: status(daemon) == before[1], "the model without the lesson")
        daemon.cli("learn", "--ham", "-", stdin=PROBE)
        wait_for_lessons(daemon, 81)
        daemon.cli("restore", "--force", folder / "backup")
        wait_until(lambda: status(daemon) == before[1], "the restored model")
        assert daemon.metric("spamd_verdicts_total", verdict="unscored") == 0
        assert daemon.metric("spamd_verdicts_total", verdict="untrained") == 0


def test_a_bulk_learn_returns_only_when_the_daemon_has_nearly_caught_up(folder):
    mbox = b"".join(b"From a Mon Nov  2 10:00:00 2026\n%b\n" % samples.spam(n) for n in range(1500))
    with Daemon(folder, CONFIG) as daemon, Database.open(Settings(data=daemon.data)) as database:
        with ThreadPoolExecutor() as pool, ExitStack() as asleep:
            with database.write():  # So that it does not fall asleep with the lock in its hands.
                asleep.enter_context(trainer_asleep(daemon))
            learning = pool.submit(daemon.cli, "learn", "--spam", "-", stdin=mbox)
            wait_until(lambda: Ledger(database).count_after(0) == 1500, "the lessons")
            time.sleep(0.5)
            assert not learning.done()
        assert "1500 learned" in learning.result().stdout
        wait_for_lessons(daemon, 1500)


def test_processes_that_restart_while_the_database_is_away_make_no_new_one(trained):
    with trained(unreachable_account()) as daemon:
        before, away = status(daemon), daemon.data.with_name("away")
        daemon.data.parent.chmod(0o777)  # So that nothing but its own care stops the daemon.
        daemon.data.rename(away)
        for role in ("trainer", "watcher", "monitor"):
            daemon.children(role)[0].kill()
        wait_until(
            lambda: any("is gone" in event["error"] for event in daemon.events("failure")), "the cause"
        )
        assert (status(daemon), daemon.get("/health")[0], daemon.data.exists()) == (before, 503, False)
        away.rename(daemon.data)
        wait_until(lambda: daemon.get("/health")[0] == 200, "health")
        assert status(daemon) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root: run scripts/test")
def test_a_full_dev_shm_and_a_full_tmpdir_stop_no_mail(trained, folder, monkeypatch):
    fill = 'for f in /dev/shm "$TMPDIR"; do mount -t tmpfs -o size=64k none $f; done'
    fill += "; head -c 64k /dev/zero >/dev/shm/filler"
    monkeypatch.setattr(
        daemons, "SPAMD", ("unshare", "-m", "sh", "-ec", f'{fill}; exec "$@"', "-", *daemons.SPAMD)
    )
    (folder / "tmp").mkdir()
    large, port = samples.spam(100) + b"casino jackpot\r\n" * 200_000, free_port()
    with NextHop() as hop:
        daemon = trained(options=("--smtp", f"inet:127.0.0.1:{port}", "--next-hop", hop.url))
        try:
            daemon.start(env=os.environ | {"TMPDIR": str(folder / "tmp")})
            with smtplib.SMTP("127.0.0.1", port, "mta.example.org") as client:
                client.sendmail("a@example.net", "b@example.org", large)
            wait_until(lambda: daemon.get("/health")[0] == 200, "health")
        finally:
            daemon.stop()
        (delivered,) = hop.messages()
    assert (delivered.startswith(b"X-Spam-Flag: YES"), delivered.endswith(large)) == (True, True)
    assert [event["component"] for event in daemon.events("failure")] == ["spool"]
