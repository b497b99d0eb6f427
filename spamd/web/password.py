"""The console's password. Only a slow hash of it is kept, in the data folder. A change counts at once."""

import os
import tempfile
import unicodedata
from pathlib import Path
from typing import BinaryIO

from werkzeug.security import check_password_hash, generate_password_hash

from spamd.config import Settings
from spamd.errors import SpamdError

FILE_NAME = "web-password"
SHORTEST, LONGEST = 8, 1024
#: One of OWASP's settings for scrypt: 32 MiB of memory for each guess.
_METHOD = "scrypt:32768:8:3"


def checked(password: str) -> str:
    if not SHORTEST <= len(_plain(password)) <= LONGEST:
        raise SpamdError(f"the password must have {SHORTEST} to {LONGEST:,} characters")
    if not _plain(password).isprintable():
        raise SpamdError(
            "the password has a character that cannot be typed into the login page: save it as UTF-8"
        )
    return _plain(password)


def read_from(stream: BinaryIO) -> str:
    """The first line of a file or a pipe."""
    try:
        return checked(stream.readline().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SpamdError("the password is not UTF-8 text: save it as UTF-8") from None


def set_password(settings: Settings, password: str) -> None:
    """Replace the password. That ends every login."""
    hashed = generate_password_hash(checked(password), _METHOD)
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=settings.data, prefix=f".{FILE_NAME}-")
    with os.fdopen(handle, "w") as file:
        file.write(hashed)
    Path(name).replace(settings.data / FILE_NAME)


def stored_hash(settings: Settings) -> str:
    """Empty while no password is set."""
    try:
        return (settings.data / FILE_NAME).read_text().strip()
    except FileNotFoundError:
        return ""


def matches(hashed: str, password: str) -> bool:
    return check_password_hash(hashed, _plain(password))


def _plain(password: str) -> str:
    """A terminal and a browser may spell one accent in two ways, and a paste may bring spaces."""
    return unicodedata.normalize("NFKC", password).strip()
