"""What the checks of `spamd doctor` share. Anything that is wrong comes with its fix."""

from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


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


def permits(user: int, groups: Collection[int], path: Path, access: int) -> bool:
    """Like `os.access`, for another user, by the file's mode alone."""
    found = path.stat()
    return bool(found.st_mode >> (6 if found.st_uid == user else 3 if found.st_gid in groups else 0) & access)
