"""What the checks of `spamd doctor` share. Anything that is wrong comes with its fix."""

import re
import shutil
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

#: Seconds past the filter's deadline for which a mail server may wait without a warning.
LONGEST_WAIT = 20
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


class Finding(NamedTuple):
    level: Level
    text: str
    #: Empty where the text holds the fix.
    fix: str = ""


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def warning(text: str, fix: str = "") -> Finding:
    return Finding(Level.WARNING, text, fix)


def failed(text: str, fix: str = "") -> Finding:
    return Finding(Level.FAILED, text, fix)


def seconds_of(time: str) -> int | None:
    """A time as the mail servers write it, such as `5m`."""
    written = re.fullmatch(r"(\d+)([smhdw]?)", time)
    return int(written[1]) * _UNITS[written[2] or "s"] if written else None


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")


def permits(user: int, groups: Collection[int], path: Path, access: int) -> bool:
    """Like `os.access`, for another user, by the file's mode alone."""
    found = path.stat()
    return bool(found.st_mode >> (6 if found.st_uid == user else 3 if found.st_gid in groups else 0) & access)
