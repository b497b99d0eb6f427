"""A real PostgreSQL on loopback, which asks for a password."""

import contextlib
import itertools
import os
import pwd
import signal
import socket
import subprocess
from pathlib import Path

import psycopg

from tests.servers.process import free_port, need, wait_until

PASSWORD = "correct-horse"
OPTIONS = "listen_addresses=127.0.0.1 unix_socket_directories= fsync=off shared_buffers=16MB"


def _program(name):
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else need(name)


class Postgres:
    """`with Postgres(folder) as server:` then `server.new_database()` gives the URL of an empty database."""

    def __init__(self, folder):
        self.home, self.port, self.process = folder / "postgres", free_port(), None
        self._numbers = itertools.count()
        self._how = {"cwd": self.home}
        self.home.mkdir()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            user = pwd.getpwnam("nobody")
            self._how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            os.chown(self.home, user.pw_uid, user.pw_gid)
        (self.home / "password").write_text(PASSWORD)
        (self.home / "password").chmod(0o644)
        options = "-D data -U spamd --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([_program("initdb"), *options.split()], check=True, capture_output=True, **self._how)

    def url(self, database):
        return f"postgresql://spamd:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"site{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        options = [f"--{option}" for option in (*OPTIONS.split(), f"port={self.port}")]
        with (self.home / "log").open("ab") as log:
            command = [_program("postgres"), "-D", "data", *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._how)
        wait_until(self._answers, "PostgreSQL")
        return self

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(60)

    def _answers(self):
        assert self.process.poll() is None, (self.home / "log").read_text()
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


@contextlib.contextmanager
def pgbouncer(server, url):
    """Yield a URL of the same database through PgBouncer, where all transactions share one connection."""
    port, config, users = free_port(), server.home / "pgbouncer.ini", server.home / "users"
    users.write_text(f'"spamd" "{PASSWORD}"\n')
    config.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {users}\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    with subprocess.Popen([need("pgbouncer"), "-q", config], **server._how) as process:
        try:
            wait_until(lambda: _accepts(port), "PgBouncer")
            yield url.replace(f":{server.port}/", f":{port}/")
        finally:
            process.terminate()


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
