"""Makes root act as the owner of the data folder, so that it leaves no file that the service cannot open."""

import ctypes
import os
import pwd
from pathlib import Path

from spamd.errors import SpamdError

_CAPABILITIES_VERSION = 0x20080522
_READ_ANY_FILE = 1 << 2  # CAP_DAC_READ_SEARCH


def become(data: Path) -> None:
    """Give up root for good."""
    if user := _take_groups(data):
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        if hidden := [path for path in (os.__file__, __file__) if not os.access(path, os.R_OK)]:
            raise SpamdError(
                f"the daemon runs as the owner of {data}, who cannot read {hidden[0]}: "
                "install spamd and its Python where that user can, as deploy/install does"
            )


def act_as(data: Path) -> None:
    """Write as the owner, but keep root's right to read: the mail to learn is in other users' folders."""
    if user := _take_groups(data):
        os.setegid(user.pw_gid)
        os.seteuid(user.pw_uid)
        libc = ctypes.CDLL(None)
        header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
        libc.capget(header, sets)
        sets[0] = sets[1] & _READ_ANY_FILE  # Effective, of those permitted.
        libc.capset(header, sets)


def resume() -> None:
    """Be the caller again, to write a file that the caller asked for."""
    os.seteuid(os.getuid())
    os.setegid(os.getgid())


def _take_groups(data: Path) -> pwd.struct_passwd | None:
    if os.geteuid() != 0 or not data.is_dir() or (folder := data.stat()).st_uid == 0:
        return None
    try:
        user = pwd.getpwuid(folder.st_uid)
    except KeyError:  # A container's volume, owned by a bare number.
        user = pwd.struct_passwd(("", "", folder.st_uid, folder.st_gid, "", "", ""))
    os.initgroups(user.pw_name, user.pw_gid)
    return user
