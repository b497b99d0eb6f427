"""Settings of the IMAP watcher."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from spamd.config.section import Section, is_loopback

Name = Annotated[str, Meta(min_length=1)]


class Command(str):
    """A program and its arguments, quoted as in a shell but run without one."""

    def __init__(self, text: str) -> None:
        self.words = shlex.split(text)
        if not self.words:
            raise ValueError("the command is empty")


class Accounts(Section, frozen=True):
    """One `[[imap.accounts]]` table: a user, or a list of users, on one server."""

    #: The IMAP server.
    host: Name
    #: Unset, it is 993 with `implicit` TLS and 143 otherwise.
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    #: `implicit`, `starttls`, or `none`, which is allowed for loopback only.
    tls: Literal["implicit", "starttls", "none"] = "implicit"
    #: The certificates to trust in place of the system's.
    ca_file: Path | None = None
    #: The user whose mailbox is watched.
    user: Name | None = None
    #: A file of users, one a line. It is read again as it changes.
    users_file: Path | None = None
    #: A command that prints users, one a line. It is run every 30 seconds.
    users_command: Command | None = None
    #: Open each mailbox as this master user, whose password it then is.
    master_user: Name | None = None
    #: A file that holds the password.
    password_file: Path | None = None
    #: The name of a systemd credential that holds the password.
    password_credential: Name | None = None
    #: A command that prints an XOAUTH2 token. `{user}` in it stands for the user.
    token_command: Command | None = None
    #: Junk folders, besides those found by their flags and names. Write nested names with `/`.
    junk: tuple[Name, ...] = ()
    #: Trash folders, likewise.
    trash: tuple[Name, ...] = ()
    #: Sent folders, likewise.
    sent: tuple[Name, ...] = ()
    #: Folders of mail that users keep, where the role would otherwise be in doubt.
    kept: tuple[Name, ...] = ()
    #: Folders that teach nothing, with those below them.
    ignore: tuple[Name, ...] = ()
    #: Folders, shared or not, in which users put spam to report it.
    spam_reports: tuple[Name, ...] = ()
    #: Folders, shared or not, in which users put ham to report it.
    ham_reports: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        self._need_one("user", "users_file", "users_command")
        self._need_one("password_file", "password_credential", "token_command")
        if not (self.user or self.master_user or self.token_command):
            raise ValueError("a list of users needs `master_user`, or `token_command`")
        if self.master_user and self.token_command:
            raise ValueError("`master_user` logs in with a password: remove it, or `token_command`")
        if self.tls == "none" and not is_loopback(self.host):
            raise ValueError(
                f'`tls = "none"` would send the password to {self.host} unencrypted: '
                'use "implicit" or "starttls"'
            )

    def _need_one(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"set exactly one of {', '.join(f'`{key}`' for key in keys)}")

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (993 if self.tls == "implicit" else 143)


class Imap(Section, frozen=True):
    #: The mailboxes to watch.
    accounts: tuple[Accounts, ...] = ()
    #: The most connections to one server. Where accounts outnumber them, the accounts take turns.
    connections: Annotated[int, Meta(ge=1, le=500)] = 20
    #: Seconds between passes over an account when the server has announced no change.
    interval: Annotated[float, Meta(gt=0, le=1500)] = 40
    #: Seconds for which a server may stay silent before the pass is given up.
    timeout: Annotated[float, Meta(gt=0, le=600)] = 30
    #: Once users' reports of a spam are learned, move its unread copies to Junk. It needs the history.
    auto_recall: bool = False
