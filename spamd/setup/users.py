"""The list of the users whose mailboxes are watched, which a timer keeps in step with Dovecot."""

import re
from collections.abc import Sequence
from pathlib import Path

from spamd.errors import SpamdError
from spamd.setup.changes import File, read, write
from spamd.setup.dovecot import Dovecot

FILE_NAME = "users.txt"
_HEADING = "# Written from Dovecot's users every five minutes. To leave a user out, put # before the name.\n"


def listed(path: Path, users: Sequence[str]) -> str:
    """Those who were left out stay so."""
    left_out = set(re.findall(r"(?m)^[ \t]*#[ \t]*(\S+)[ \t\r]*$", read(path).lstrip("\ufeff").lower()))
    return _HEADING + "".join(f"{'# ' * (user.lower() in left_out)}{user}\n" for user in users)


def refresh(config: Path, dovecot: Dovecot | None) -> bool:
    """Say whether the list changed."""
    path = config.with_name(FILE_NAME)
    if not path.exists():
        raise SpamdError(f"there is no {path} to bring up to date: run setup without --users-only")
    if not (users := dovecot.users() if dovecot else []):
        raise SpamdError(f"Dovecot lists no users, so {path} was left as it is: see that Dovecot runs")
    if changed := (file := File(path, listed(path, users))).is_new:
        write(file, path.resolve())
    return changed
