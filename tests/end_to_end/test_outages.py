"""Whatever happens to the daemon, the MTAs deliver each message exactly once, with the shipped settings."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests import samples
from tests.end_to_end.stamps import message_ids, verdict, verdict_headers
from tests.servers.mta import RECIPIENT, SENDER
from tests.servers.postfix import Postfix
from tests.servers.process import wait_until
from tests.servers.sendmail import Sendmail

SPAM = samples.spam(100)


@pytest.fixture
def daemon(trained, folder):
    with trained(folder, options=("--workers", "2")) as daemon:
        yield daemon


@pytest.fixture
def postfix(folder, daemon):
    with Postfix(folder, daemon.milter) as postfix:
        yield postfix


@pytest.fixture
def mtas(folder, daemon, postfix):
    with Sendmail(folder, daemon.milter) as sendmail:
        yield postfix, sendmail


@contextmanager
def frozen(daemon):
    processes = [psutil.Process(daemon.process.pid), *daemon.children()]
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in reversed(processes):
            process.resume()


@contextmanager
def load(mta):
    """Send mail from four clients until the block ends. Yields the list of messages that got a 250."""
    accepted, stop = [], threading.Event()

    def send(first):
        for number in range(first, first + 100_000):
            if stop.wait(0.005):
                return
            mta.send(raw := samples.spam(number))
            accepted.append(raw)

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(send, 100_000 * number) for number in range(1, 5)]
        try:
            yield accepted
        finally:
            stop.set()
    for client in clients:
        client.result()


def more_mail(accepted):
    enough = len(accepted) + 30
    wait_until(lambda: len(accepted) >= enough, "mail to flow")


def delivered_once(mta, accepted):
    delivered = mta.delivered(len(accepted))
    assert message_ids(delivered) == message_ids(accepted)
    return delivered


def test_mail_is_delivered_while_the_daemon_is_down_and_scored_once_it_is_back(daemon, mtas):
    daemon.stop()
    for mta in mtas:
        assert verdict_headers(mta.relay(SPAM)) == []
    daemon.start()
    for mta in mtas:
        assert verdict(mta.relay(SPAM)) == "spam"


def test_mail_is_delivered_while_the_daemon_is_frozen(daemon, mtas):
    """Each MTA has a session that it opened before, and one that it opens meanwhile. All wait at once."""
    begun = [mta.connect() for mta in mtas]
    for client in begun:
        client.mail(SENDER)
        client.rcpt(RECIPIENT)
        assert client.docmd("DATA")[0] == 354

    def finish(client):
        with client:
            client.send(samples.spam(101) + b".\r\n")
            assert client.getreply()[0] == 250

    with frozen(daemon), ThreadPoolExecutor(4) as pool:
        sessions = [pool.submit(finish, client) for client in begun]
        sessions += [pool.submit(mta.send, SPAM) for mta in mtas]
        for session in sessions:
            session.result()
    for mta in mtas:
        delivered = delivered_once(mta, [SPAM, samples.spam(101)])
        assert [verdict_headers(raw) for raw in delivered] == [[], []]
        assert verdict(mta.relay(SPAM)) == "spam"


def test_workers_killed_under_load_lose_no_message_and_no_verdict(daemon, postfix):
    with load(postfix) as accepted:
        for _ in range(3):
            more_mail(accepted)
            (victim := daemon.children("worker")[0]).kill()
            wait_until(lambda: len(set(daemon.children("worker")) - {victim}) == 2, "a new worker")
        more_mail(accepted)
    assert {verdict(raw) for raw in delivered_once(postfix, accepted)} == {"spam"}
    assert daemon.metric("spamd_verdicts_total", verdict="spam") == len(accepted)
    assert daemon.metric("spamd_process_restarts_total", role="worker") == 3


def test_mail_is_accepted_unscored_when_no_worker_answers_by_the_deadline(daemon, mtas):
    """The default deadline is within what the MTAs wait, so the mail still loses its forged verdict."""
    daemon.process.send_signal(signal.SIGSTOP)  # Or it would replace the workers.
    for worker in daemon.children("worker"):
        worker.suspend()
    with ThreadPoolExecutor(2) as pool:
        delivered = list(pool.map(lambda mta: mta.relay(b"X-Spam-Flag: YES\r\n" + SPAM), mtas))
    assert [verdict(raw) for raw in delivered] == ["unscored", "unscored"]
    daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: verdict(mtas[0].relay(SPAM)) == "spam", "new workers")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_under_load_loses_no_message(daemon, postfix, how):
    with load(postfix) as accepted:
        more_mail(accepted)
        daemon.stop(how)
        daemon.start()
        more_mail(accepted)
    delivered = delivered_once(postfix, accepted)
    assert verdict(delivered[0]) == verdict(delivered[-1]) == "spam"
    # Each header is a milter command of its own, so SIGKILL can come between the two.
    least_headers = 2 if how is signal.SIGKILL else 1
    assert {verdict(raw) for raw in delivered if len(verdict_headers(raw)) >= least_headers} == {"spam"}
