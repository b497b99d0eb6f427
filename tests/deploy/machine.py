"""A throwaway copy of this machine: an overlay on its files, in mount and process namespaces of its own.

What runs in it may install, add users and write anywhere. When it ends, its files and processes are gone.
"""

import contextlib
import ctypes
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.servers.process import need

CLONE = Path(__file__).resolve().parents[2]
_NETWORK_NAMESPACE = 0x40000000
_BOOT = """
set -eu
mount -t tmpfs machine "$1"
cd "$1"
shift
mkdir root
overlay() {
    layer=$(mktemp -d -p "$PWD")
    mkdir "$layer/changes" "$layer/work"
    chmod 755 "$layer/changes"
    mkdir -p "root$1"
    mount -t overlay machine -o "lowerdir=$1,upperdir=$layer/changes,workdir=$layer/work" "root$1"
}
overlay /
for folder in /usr /var /opt "$@"; do
    [ "$(stat -c %m "$folder")" = / ] || overlay "$folder"
done
mount -t proc proc root/proc
mount -t tmpfs -o mode=755 run root/run
mount --bind /dev root/dev
mount -t tmpfs shm root/dev/shm
cp --remove-destination /etc/resolv.conf root/etc/
exec chroot root sh -ec '
    for path; do while [ "$path" != / ]; do chmod a+x "$path"; path=$(dirname "$path"); done; done
    rm -rf /etc/spamd-milter /opt/spamd-milter /var/lib/spamd-milter /var/backups/spamd-milter
    echo up
    cat' boot "$@"
"""


class Machine:
    """With `offline`, it has a network of its own too, with nothing but loopback."""

    def __init__(self, folder, *, offline=True):
        if os.geteuid() != 0:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root: run scripts/test")
        self._folder, self._spaces = folder, ["--mount", "--pid", *["--net"] * offline]
        self._processes = []

    def __enter__(self):
        (self._folder / "machine").mkdir()
        command = [need("unshare"), *self._spaces, "--kill-child", "sh", "-c", _BOOT, "boot"]
        command += [self._folder / "machine", CLONE, sys.prefix, sys.base_prefix]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"up\n"
        (first,) = psutil.Process(self._holder.pid).children()
        self._pid = first.pid
        if "--net" in self._spaces:
            self.run("ip link set lo up")
        return self

    def __exit__(self, *_):
        self._holder.stdin.close()
        for process in [*self._processes, self._holder]:
            process.wait(60)
        self._holder.stdout.close()

    def path(self, inside):
        """Return a path by which the test can reach one of the machine's files."""
        return Path(f"/proc/{self._pid}/root{inside}")

    def start(self, script, environment=None, **options):
        command = ["nsenter", f"--target={self._pid}", *self._spaces, "--root", "--wd", "sh", "-ec", script]
        path = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        environment = {**os.environ, "TMPDIR": "/tmp", **path, **(environment or {})}
        self._processes.append(
            subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, **options)
        )
        return self._processes[-1]

    def run(self, script, environment=None, *, check=True):
        """Return the finished process, with all that it printed in `stdout`."""
        process = self.start(script, environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        output = process.communicate()[0]
        assert not check or process.returncode == 0, output
        return subprocess.CompletedProcess(script, process.returncode, output)

    @contextlib.contextmanager
    def network(self):
        """Sockets that this thread opens meanwhile are on the machine's loopback."""
        enter = ctypes.CDLL(None).setns
        with Path("/proc/thread-self/ns/net").open() as ours, Path(f"/proc/{self._pid}/ns/net").open() as its:
            assert enter(its.fileno(), _NETWORK_NAMESPACE) == 0
            try:
                yield
            finally:
                assert enter(ours.fileno(), _NETWORK_NAMESPACE) == 0
