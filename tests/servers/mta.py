"""What the real Postfix and the real Sendmail of the tests have in common.

Each runs in a folder of its own, listens on loopback, takes mail for example.org alone, and
has no route to anywhere else.
"""

import os
import re
import signal
import smtplib
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.servers.process import free_port, need, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
UNPACKED = Path("/var/cache/spamd-milter-tests")
HOST = "mx.example.org"
SENDER = "sender@example.net"
RECIPIENT = "alice@example.org"
LOGIN = ("alice", "correct horse")


def shipped(name, changes):
    """Return a file of deploy/ with its addresses changed to those of the test."""
    text = (DEPLOY / name).read_text()
    for old, new in changes.items():
        assert old in text, f"{old} is no longer in deploy/{name}"
        text = text.replace(old, new)
    return text


class Mta:
    """Subclasses give `configure`, `command` and `submit_command`."""

    def __init__(self, folder):
        name = type(self).__name__.lower()
        self.root = UNPACKED / name
        if os.geteuid() != 0 or not self.root.is_dir():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs root and {name}: run scripts/test")
        self.folder = Path(tempfile.mkdtemp(prefix=name, dir=folder))
        self.folder.chmod(0o755)
        self.port = free_port()
        self.mailbox = self.folder / "mail"
        self.log_file = self.folder / "log"
        self.environment = {"PATH": "/usr/bin:/bin"}

    def __enter__(self):
        self.configure()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.log[-6000:])  # pytest shows it if the test fails.

    def start(self):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(),
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._listens, "the MTA to listen")

    def _listens(self):
        assert self.process.poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        """Kill the server and its children, as a power cut would. `start` brings it back."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def add_login(self, database):
        command = [need("saslpasswd2"), "-p", "-c", "-f", database, "-u", HOST, LOGIN[0]]
        subprocess.run(command, input=LOGIN[1], text=True, check=True)

    def connect(self):
        client = smtplib.SMTP("127.0.0.1", self.port, local_hostname="client.example.net", timeout=60)
        client.ehlo()
        return client

    def send(self, *messages, to=RECIPIENT, sender=SENDER, login=False):
        """Send mail by SMTP, on one connection. A refusal raises smtplib's error."""
        with self.connect() as client:
            if login:
                client.login(*LOGIN)
            for raw in messages:
                client.sendmail(sender, to, re.sub(rb"\r?\n", b"\r\n", raw), ["BODY=8BITMIME"])

    def submit(self, raw):
        """Hand mail to the sendmail command, as cron does."""
        command = [*self.submit_command(), "-i", "-f", SENDER, RECIPIENT]
        subprocess.run(command, input=raw.replace(b"\r\n", b"\n"), env=self.environment, check=True)

    def delivered(self, count=1):
        """Wait for this many messages and an empty queue; take them all out of the mailbox."""
        wait_until(lambda: len(list(self.mailbox.glob("new/*"))) >= count and not self.queued(), "delivery")
        paths = sorted(self.mailbox.glob("new/*"), key=lambda path: path.stat().st_mtime_ns)
        messages = [path.read_bytes() for path in paths]
        for path in paths:
            path.unlink()
        return messages

    def relay(self, raw, **envelope):
        """Send one message, and return it as it was delivered."""
        self.send(raw, **envelope)
        (message,) = self.delivered()
        return message
