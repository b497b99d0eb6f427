"""Sends mail to a daemon's milter."""

import contextlib
import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from spamd.config import Settings
from spamd.gateways.milter_client import deliver
from spamd.store.history.database import History
from tests import samples
from tests.records import in_order
from tests.servers.process import free_port


def unreachable_account():
    """The config with which a daemon has a watcher. Nothing listens on its port."""
    return (
        f'[[imap.accounts]]\nhost = "127.0.0.1"\nport = {free_port()}\ntls = "none"\n'
        'user = "alice"\ntoken_command = "echo token"\n'
    )


def status(outcome):
    """Return the fields of X-Spam-Status."""
    return dict(re.findall(r"(\w+)=(\S+)", outcome.headers["X-Spam-Status"]))


def verdict(daemon, raw):
    return status(deliver(daemon.milter, raw))["verdict"]


def recorded(data):
    with History.open(Settings(data=data)) as history:
        return in_order(history)


@contextlib.contextmanager
def load(daemon, clients=4):
    """Send spam all through the block, and give the growing list of verdicts. A lost message raises."""
    verdicts, done = [], threading.Event()

    def send():
        for number in itertools.takewhile(lambda _: not done.wait(0.005), range(1000, 100_000)):
            verdicts.append(verdict(daemon, samples.spam(number)))  # noqa: PERF401 - watched as it grows.

    with ThreadPoolExecutor(clients) as pool:
        senders = [pool.submit(send) for _ in range(clients)]
        try:
            yield verdicts
        finally:
            done.set()
        for sender in senders:
            sender.result()
