"""Makes root act as the owner of the data folder, so that it leaves no file that the service cannot open."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

from spamd.daemon import privileges
from spamd.daemon.privileges import Right
from spamd.errors import SpamdError

_SERVICE_USER = "spamd-milter"
_NOBODY = 65534
_WRITTEN = ("spamd.db*", "history.db*", "spamd.lock")


def become(data: Path) -> None:
    """Give up root for good. What is kept opens the sockets and reads the config: each child sheds it."""
    if os.geteuid() != 0 or _is_only_user():
        return
    if not data.is_dir() or data.stat().st_uid == 0:
        _hand_over(data)
    user = _take_groups(data)
    privileges.outlast_setuid()
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    kept = privileges.permitted() & sum(Right)
    privileges.set_rights(kept, kept)
    if not privileges.to_read() and (
        hidden := [one for one in privileges.CODE if not os.access(one, os.R_OK)]
    ):
        raise SpamdError(
            f"the daemon runs as the owner of {data}, who cannot read {hidden[0]}: "
            "install spamd and its Python where that user can, as deploy/install does"
        )


def act_as(data: Path) -> None:
    """Write as the owner, but keep root's right to read: the mail to learn is in other users' folders."""
    if os.geteuid() == 0 and data.is_dir() and data.stat().st_uid != 0:
        user = _take_groups(data)
        os.setegid(user.pw_gid)
        os.seteuid(user.pw_uid)
        privileges.set_rights(privileges.to_read(), privileges.permitted())


def resume() -> None:
    """Be the caller again, to write a file that the caller asked for."""
    os.seteuid(os.getuid())
    os.setegid(os.getgid())


def _is_only_user() -> bool:
    """Under `unshare -r`, an ordinary user is called root, and there is no other to become."""
    users = Path("/proc/self/uid_map")
    return users.exists() and users.read_text().split()[2:] == ["1"]


def _hand_over(data: Path) -> None:
    """Give root's data folder to the service's user, or where there is none, to `nobody`."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(path.is_dir() and path.name != "lost+found" for path in data.iterdir()):
        raise SpamdError(
            f"the daemon does not run as root, and {data} is root's and holds other folders: give it to the "
            "user that spamd is to run as, with chown, or choose a folder of its own with --data"
        )
    uid = gid = _NOBODY
    with suppress(KeyError):
        uid, gid = pwd.getpwnam(_SERVICE_USER)[2:4]
    for path in [file for pattern in _WRITTEN for file in data.glob(pattern)]:
        os.lchown(path, uid, gid)
    os.chown(data, uid, gid)


def _take_groups(data: Path) -> pwd.struct_passwd:
    folder = data.stat()
    try:
        user = pwd.getpwuid(folder.st_uid)
    except KeyError:  # A container's volume, owned by a bare number.
        user = pwd.struct_passwd(("", "", folder.st_uid, folder.st_gid, "", "", ""))
    os.initgroups(user.pw_name, user.pw_gid)
    return user
