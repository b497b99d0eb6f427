"""Looks at a running daemon's model."""

from contextlib import contextmanager

import psutil

from spamd.gateways.milter_client import deliver
from tests import samples
from tests.servers.process import wait_until

CONFIG = "[daemon]\nworkers = 1\n[store]\nlock_wait_seconds = 0.5\n"
PROBE = samples.spam(999)


def status(daemon):
    return deliver(daemon.milter, PROBE).headers["X-Spam-Status"]


@contextmanager
def trainer_asleep(daemon):
    """The supervisor sleeps too, or it would replace the trainer."""
    sleepers = [psutil.Process(daemon.process.pid), *daemon.children("trainer")]
    for process in sleepers:
        process.suspend()
    try:
        yield
    finally:
        for process in reversed(sleepers):
            process.resume()


def wait_for_lessons(daemon, count):
    wait_until(lambda: daemon.metric("spamd_model_lessons") == count, f"a model of {count} lessons")


def wait_for_store(daemon, up):
    wait_until(lambda: daemon.metric("spamd_store_up") == up, f"spamd_store_up to be {up}")
