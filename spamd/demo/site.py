"""Runs the daemon in a temporary folder, with none of this machine's settings, and with no DNS query."""

import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from spamd.config import Settings
from spamd.config.loading import Origin
from spamd.config.section import Address
from spamd.errors import SpamdError
from spamd.gateways.sockets import connect

_PATIENCE_SECONDS = 60


def invented(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


@contextmanager
def temporary_folder() -> Iterator[Path]:
    for name in [name for name in os.environ if name.startswith("SPAMD_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="spamd-demo-") as folder:
        yield Path(folder)


def configure(folder: Path, more: str = "") -> Settings:
    """Write the config that `running` uses."""
    (folder / "spamd.toml").write_text(f'data = "."\ndns.enabled = false\ndaemon.workers = 1\n{more}')
    return Origin(folder / "spamd.toml", {}).load()


class Site:
    def __init__(self, folder: Path, daemon: subprocess.Popen[bytes]) -> None:
        self._folder, self._daemon = folder, daemon
        self.milter = Address(f"unix:{folder}/milter")

    def wait_until_learned(self, lessons: int) -> None:
        self.wait_until(lambda: self._learned() >= lessons)

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not is_ready():
            if self._daemon.poll() is not None or time.monotonic() > deadline:
                raise self._failure("the filter did not start, or did not learn")
            time.sleep(0.05)

    def wait(self) -> None:
        """Until it is interrupted."""
        self._daemon.wait()
        raise self._failure("the filter stopped")

    def _failure(self, what: str) -> SpamdError:
        return SpamdError("\n".join([f"{what}:", *(self._folder / "log").read_text().splitlines()[-5:]]))

    def _learned(self) -> float:
        with suppress(OSError), connect(Address(f"unix:{self._folder}/metrics"), _PATIENCE_SECONDS) as peer:
            peer.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            with peer.makefile() as reply:
                families = text_string_to_metric_families(reply.read().partition("\n\n")[2])
            return sum(s.value for one in families for s in one.samples if s.name == "spamd_model_lessons")
        return 0


@contextmanager
def running(folder: Path) -> Iterator[Site]:
    command = [sys.executable, "-P", "-m", "spamd", "--config", str(folder / "spamd.toml"), "serve"]
    command += ["--milter", f"unix:{folder}/milter", "--metrics", f"unix:{folder}/metrics"]
    with (folder / "log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as daemon:
        try:
            yield Site(folder, daemon)
        finally:
            daemon.terminate()
            daemon.wait()  # After Ctrl-C, `Popen` itself would not, and the files would go too soon.
