import os
import re
import socket
import subprocess

import pytest

from spamd.daemon.notify import notify
from tests.deploy.machine import CLONE
from tests.servers.daemon import Daemon
from tests.servers.process import need


@pytest.mark.parametrize("unit", ["spamd-milter.service", "spamd-milter-backup.service"])
def test_the_services_are_hardened(unit):
    command = [need("systemd-analyze"), "security", "--offline=true", CLONE / "systemd" / unit]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"exposure level for .*: ([\d.]+)", report)[1]) <= 2.0


def manager_at(address):
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind(address)
    manager.settimeout(60)
    return manager


def test_the_daemon_tells_systemd_that_it_is_ready_alive_and_stopping(folder):
    with manager_at(f"{folder}/notify") as manager:
        manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        daemon = Daemon(folder).start(env={**os.environ, "NOTIFY_SOCKET": f"{folder}/notify"})
        try:
            state, [(_, _, sender)], *_ = manager.recvmsg(100, 100)
            assert state == b"READY=1"
            assert memoryview(sender).cast("i")[0] == daemon.process.pid  # systemd ignores any other.
            assert manager.recv(100) == b"WATCHDOG=1"
        finally:
            daemon.stop()
        assert set(iter(lambda: manager.recv(100), b"STOPPING=1")) <= {b"WATCHDOG=1"}


def test_notify_reaches_an_abstract_socket_and_outlives_a_full_or_absent_one(folder, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{folder}")
    notify("READY=1")
    with manager_at(f"\0{folder}") as manager:
        for number in range(2000):
            notify(f"STATUS={number}")
        assert manager.recv(100) == b"STATUS=0"
