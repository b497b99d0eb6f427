"""The lock that one daemon holds on its data folder."""

import contextlib
import fcntl
import os
import time

from spamd.config import Settings
from spamd.errors import SpamdError

_ATTEMPTS = 30


def lock_data(settings: Settings) -> None:
    """It waits a moment, since the children of a killed daemon hold the lock until they are gone."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(settings.lock_file, os.O_RDWR | os.O_CREAT, 0o600)
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return os.ftruncate(lock, 0)
        time.sleep(0.1)
    raise SpamdError(
        f"another spamd is already serving {settings.data}: stop it, or choose another folder with --data"
    )


def note_scoring_fault(settings: Settings, fault: str) -> None:
    """Leave it in the lock file, where `status` finds it with no metrics address and no database."""
    with contextlib.suppress(OSError), settings.lock_file.open("r+", errors="replace") as lock:
        lock.write(fault)
        lock.truncate()
