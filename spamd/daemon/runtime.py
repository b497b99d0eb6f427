"""What one run of the daemon holds: the lock on its data, and a private folder in memory.

It must be entered before `spamd.metrics` is imported, which then keeps its counts in that folder.
"""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import values

from spamd.config import Settings
from spamd.errors import SpamdError

# Not on the disk: when that is full, a write to a mapped file kills the process.
_MEMORY = Path("/dev/shm")
_LOCK_ATTEMPTS = 30

_process_name = "supervisor"


def name_process(name: str) -> None:
    """A process counts on from where the last one of its name stopped, so restarts add no files."""
    global _process_name
    _process_name = name


@contextlib.contextmanager
def runtime_folder(settings: Settings) -> Iterator[Path]:
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(settings.lock_file, os.O_RDWR | os.O_CREAT, 0o600)
    _acquire(lock, settings.data)
    home = _MEMORY if os.access(_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    prefix = f"spamd-{os.fstat(lock).st_dev:x}-{os.fstat(lock).st_ino:x}-"
    for left_by_a_crash in home.glob(f"{prefix}*"):
        shutil.rmtree(left_by_a_crash, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=home, ignore_cleanup_errors=True) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        values.ValueClass = values.MultiProcessValue(lambda: _process_name)  # type: ignore[no-untyped-call]
        yield Path(folder)


def _acquire(lock: int, data: Path) -> None:
    """Wait a moment for the lock, since the children of a killed daemon hold it until they are gone."""
    for _ in range(_LOCK_ATTEMPTS):
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.1)
    raise SpamdError(
        f"another spamd is already serving {data}: stop it, or choose another folder with --data"
    )
