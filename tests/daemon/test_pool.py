"""Mail that is slow to read, whatever the cause."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spamd.daemon.pool import MOST_SLOW
from tests import samples
from tests.daemon.traffic import verdict
from tests.servers import daemon as daemons
from tests.servers.process import wait_until

SPAM = samples.spam(100)


@pytest.fixture
def slowed(trained, monkeypatch):
    monkeypatch.setattr(daemons, "SPAMD", (sys.executable, Path(__file__).with_name("slow_daemon.py")))
    return lambda deadline: trained(f"[daemon]\nworkers = 2\ndeadline = {deadline}")


def slow(seconds):
    return b"X-Slow: %g\r\n" % seconds + SPAM


def test_endless_messages_cannot_take_all_the_workers_nor_start_endless_ones(slowed):
    with ThreadPoolExecutor(MOST_SLOW + 2) as pool, slowed(deadline=60) as daemon:
        endless = [pool.submit(verdict, daemon, slow(600)) for _ in range(MOST_SLOW + 2)]
        assert {verdict(daemon, SPAM) for _ in range(20)} == {"spam"}
        wait_until(lambda: sum(one.done() for one in endless) == 2, "the slowest two to be given up")
        assert {one.result() for one in endless if one.done()} == {"unscored"}
        assert verdict(daemon, SPAM) == "spam"
        assert daemon.metric("spamd_slow_messages_total") >= MOST_SLOW + 2
        wait_until(lambda: len(daemon.children("worker")) == MOST_SLOW + 2, "the pool to be whole")
        daemon.stop(signal.SIGKILL)


def test_a_slow_message_gets_its_verdict_while_lessons_arrive_and_then_its_worker_goes(slowed):
    with slowed(deadline=60) as daemon, ThreadPoolExecutor() as pool:
        answer, number = pool.submit(verdict, daemon, slow(3)), 200
        while not answer.done():
            daemon.cli("learn", "--spam", "-", stdin=samples.spam(number := number + 1))
        assert answer.result() == "spam"
        wait_until(lambda: len(daemon.children("worker")) == 2, "the extra worker to go")
    assert daemon.events("failure") == []


def test_a_worker_that_is_stuck_past_the_deadline_is_ended(slowed):
    with slowed(deadline=0.5) as daemon:
        before = set(daemon.children("worker"))
        assert verdict(daemon, slow(600)) == "unscored"
        wait_until(lambda: len(before & set(daemon.children("worker"))) == 1, "the worker to end")
        wait_until(lambda: verdict(daemon, SPAM) == "spam", "a verdict")
