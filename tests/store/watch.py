"""Looks at a running daemon's model."""

from spamd.gateways.milter_client import deliver
from tests import samples
from tests.servers.process import wait_until

CONFIG = "[daemon]\nworkers = 1\n[store]\nlock_wait_seconds = 0.5\n"
PROBE = samples.spam(999)


def status(daemon):
    return deliver(daemon.milter, PROBE).headers["X-Spam-Status"]


def wait_for_lessons(daemon, count):
    wait_until(lambda: daemon.metric("spamd_model_lessons") == count, f"a model of {count} lessons")


def wait_for_store(daemon, up):
    wait_until(lambda: daemon.metric("spamd_store_up") == up, f"spamd_store_up to be {up}")
