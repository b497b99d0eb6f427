"""What every test server needs."""

import contextlib
import itertools
import os
import shutil
import socket
import time

import pytest

# Below the kernel's own range, and apart for each test process, so that nothing takes a port that we chose.
_ports = itertools.cycle(range(10_000 + os.getpid() % 100 * 200, 10_200 + os.getpid() % 100 * 200))


def free_port():
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


def wait_until(condition, what="the condition", timeout=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def need(program):
    """Return a program's path. Without it the test is skipped, or fails in CI."""
    found = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: run scripts/test")
    return found
