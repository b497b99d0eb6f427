"""What the daemon leaves in the history."""

import contextlib
import sqlite3
import threading

from prometheus_client import REGISTRY

from spamd.config import Settings
from spamd.daemon import history_writer
from spamd.filter.decision import unscored
from spamd.filter.envelope import Envelope
from spamd.filter.record import TEST_QUEUE_ID, record_of_failure
from spamd.gateways.milter_client import deliver
from tests import samples
from tests.daemon.traffic import load, recorded
from tests.servers.process import wait_until


def test_each_message_has_one_record_but_only_incoming_mail_is_counted(trained):
    with trained() as daemon:
        deliver(daemon.milter, samples.spam(100), queue_id="IN")
        deliver(daemon.milter, samples.ham(100), queue_id="OUT", login="alice")
        deliver(daemon.milter, samples.ham(101), queue_id=TEST_QUEUE_ID)
        assert daemon.metric("spamd_verdicts_total") == daemon.metric("spamd_latency_seconds_count") == 1
    found = [(record.queue_id, record.verdict, record.outgoing) for record in recorded(daemon.data)]
    assert found == [("IN", "spam", False), ("OUT", "ham", True)]


def test_a_locked_history_delays_no_mail_and_gets_its_records_later(trained):
    with trained("[store]\nlock_wait_seconds = 0.2") as daemon:
        wait_until((daemon.data / "history.db").exists, "the history")
        recorded(daemon.data)
        with contextlib.closing(sqlite3.connect(daemon.data / "history.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            with load(daemon, clients=1) as verdicts:
                wait_until(lambda: daemon.metric("spamd_errors_total", component="history"), "the failure")
        assert set(verdicts) == {"spam"}
        wait_until(lambda: len(recorded(daemon.data)) == len(verdicts), "the records")


def test_records_beyond_the_limit_are_dropped_and_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(history_writer, "MOST_WAITING", 3)
    settings, stop = Settings(data=tmp_path), threading.Event()
    writer = history_writer.HistoryWriter(lambda: settings)
    before = REGISTRY.get_sample_value("spamd_history_dropped_total")
    writer.add(
        [record_of_failure(samples.ham(n), Envelope(), unscored(settings), settings) for n in range(5)]
    )
    stop.set()
    writer.run(stop)
    assert len(recorded(tmp_path)) == 3
    assert REGISTRY.get_sample_value("spamd_history_dropped_total") - before == 2
