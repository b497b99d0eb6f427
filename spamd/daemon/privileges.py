"""Linux capabilities: the few rights of root that a process keeps when it runs as another user."""

import ctypes
import os
from collections.abc import Iterable, Iterator
from enum import IntFlag
from pathlib import Path

import msgspec

import spamd

_VERSION = 0x20080522
_KEEP_CAPABILITIES, _SET_SECUREBITS, _NO_NEW_PRIVILEGES, _AMBIENT = 8, 28, 38, 47
_NO_SETUID_FIXUP, _RAISE = 4, 2
#: Python and spamd: modules are also imported after the start.
CODE = (Path(os.__file__), Path(msgspec.__file__), Path(spamd.__file__))


class Right(IntFlag):
    CHOWN = 1 << 0
    OPEN_ANY_FILE = 1 << 1
    READ_ANY_FILE = 1 << 2
    LOW_PORTS = 1 << 10


def permitted() -> int:
    sets = (ctypes.c_uint32 * 6)()
    ctypes.CDLL(None).capget((ctypes.c_uint32 * 2)(_VERSION, 0), sets)
    return int(sets[1])


def to_read() -> int:
    """The least right held that lets a process read any file. Docker gives root only the wider one."""
    return permitted() & Right.READ_ANY_FILE or permitted() & Right.OPEN_ANY_FILE


def set_rights(effective: int, kept: int, inheritable: int = 0) -> None:
    sets = (ctypes.c_uint32 * 6)(effective, kept, inheritable)
    if ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(_VERSION, 0), sets):
        raise PermissionError("the kernel refused to take root's rights from this process")


def outlast_setuid() -> None:
    """Keep the rights across a change of user, until `set_rights` drops them."""
    _prctl(_NO_NEW_PRIVILEGES, 1)
    _prctl(_SET_SECUREBITS, _NO_SETUID_FIXUP)  # So that access() honours them too.
    _prctl(_KEEP_CAPABILITIES, 1)


def out_of_reach(paths: Iterable[Path]) -> list[Path]:
    """Those that this user can read only by a right of root's."""
    if not to_read():
        return []
    held, there = permitted(), [path for path in paths if path.exists()]
    set_rights(0, held)
    hidden = [path for path in there if not os.access(path, os.R_OK)]
    set_rights(held, held)
    return hidden


def shed(needed: Iterable[Path]) -> None:
    """Give up every right for good, but that to read if it is the only way to these files."""
    if not permitted() or os.geteuid() == 0:
        return
    right = to_read() if out_of_reach(needed) else 0
    set_rights(right, right, right)
    if right:
        _prctl(_AMBIENT, _RAISE, right.bit_length() - 1)  # The console runs commands.


def files_in(setting: object) -> Iterator[Path]:
    """Every file and folder that the settings name."""
    if isinstance(setting, Path):
        yield setting
    elif isinstance(setting, msgspec.Struct | tuple):
        for part in setting if isinstance(setting, tuple) else msgspec.structs.astuple(setting):
            yield from files_in(part)


def _prctl(option: int, first: int, second: int = 0) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0)))
