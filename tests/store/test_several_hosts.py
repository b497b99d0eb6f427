"""Three real daemons on one real PostgreSQL."""

from contextlib import ExitStack

import pytest

from spamd.config import Settings
from spamd.config.store import Store
from spamd.store import models
from spamd.store.database import Database, StoreError
from spamd.store.ledger import Ledger
from tests import samples
from tests.servers.daemon import Daemon
from tests.servers.postgres import PASSWORD, pgbouncer
from tests.store.lessons import digests, fingerprint, mixture, taught_by
from tests.store.watch import CONFIG, status, trainer_asleep, wait_for_lessons, wait_for_store


def agree_on(hosts, lessons):
    for host in hosts:
        wait_for_lessons(host, lessons)
    (verdict,) = set(map(status, hosts))
    return verdict


def test_three_hosts_follow_one_ledger_through_an_outage(folder, postgres, postgres_url):
    hosts = [Daemon(folder / name, f'{CONFIG}url = "{postgres_url}"') for name in "abc"]
    with ExitStack() as stack:
        for host in hosts:
            stack.enter_context(host)
        ledger = Ledger(
            stack.enter_context(Database.open(Settings(store=Store(url=postgres_url, lock_wait_seconds=60))))
        )
        hosts[0].teach_samples()
        before = agree_on(hosts, 80)
        assert "verdict=spam" in before

        # One host sleeps through these lessons, and wakes to find the server gone.
        with trainer_asleep(hosts[2]):
            ledger.teach(mixture(40, 45))
            agree_on(hosts[:2], 90)
            postgres.stop()
        try:
            for host in hosts:
                wait_for_store(host, 0)
                assert "verdict=spam" in status(host)
            refused = hosts[1].cli("learn", "--spam", "-", stdin=samples.spam(45), check=False)
            assert (refused.returncode, "learned" in refused.stdout) == (1, False)
        finally:
            postgres.start()

        ledger.teach(mixture(45, 50))
        agree_on(hosts, 100)
        assert digests(ledger.lessons())[80:] == digests(mixture(40, 50))
        hosts[1].cli("lessons", "forget", "--user", "alice", "--yes")
        assert agree_on(hosts, 80) == before
        assert fingerprint(models.load(ledger.database)) == taught_by(ledger.lessons())
        assert not any(PASSWORD in text for text in (refused.stderr, *(h.log.read_text() for h in hosts)))
        assert not list(folder.glob("*/data/spamd.db"))


def test_hosts_share_a_connection_behind_pgbouncer(postgres, postgres_url, tmp_path):
    with pgbouncer(postgres, postgres_url) as url:
        settings = Settings(data=tmp_path, store=Store(url=url))
        with Database.open(settings) as one, Database.open(settings) as other:
            for number in range(20):
                Ledger((one, other)[number % 2]).teach(mixture(number, number + 1))
            assert Ledger(one).count_after(0) == 40


def test_a_daemon_with_a_model_makes_no_tables_in_an_emptied_database(postgres_url, tmp_path, monkeypatch):
    monkeypatch.setattr(Database, "may_create", lambda: False)
    with pytest.raises(StoreError, match="is gone"):
        Database.open(Settings(data=tmp_path, store=Store(url=postgres_url)))
