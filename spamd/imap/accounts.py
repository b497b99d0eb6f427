"""Turns the config's tables into accounts, and fetches their secrets afresh for each login.

A failure is a SpamdError that names the setting. It never quotes a file or a command's output.
"""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from spamd.config.imap import Accounts, Imap
from spamd.errors import SpamdError
from spamd.store.watching import Key

COMMAND_SECONDS = 30
# Where root finds the service's credentials when it runs `spamd doctor` by hand.
_SERVICE_CREDENTIALS = "/run/credentials/spamd-milter.service"
_FIXES = {
    "password_credential": "put the password in that file of /etc/spamd-milter/credentials, and restart the "
    "service. Outside systemd, use `password_file`"
}
_COMMENT = re.compile(r"(^|\s)#.*")


@dataclass(frozen=True)
class Account:
    table: Accounts
    user: str
    #: A shared report folder is read through one user of a list, not through all of them.
    reads_shared: bool = True
    #: Set on the placeholder by which a list that cannot be read shows in `status`.
    problem: str | None = None

    @property
    def key(self) -> Key:
        host, port = self.table.address
        return Key(self.user.lower(), f"{host.lower()}:{port}")

    def secret(self) -> str:
        """Return the password or the token."""
        table = self.table
        if table.token_command:
            words = [word.replace("{user}", self.user) for word in table.token_command.words]
            key, text = "token_command", _output("token_command", words)
        elif table.password_file:
            key, text = "password_file", _contents("password_file", table.password_file)
        else:
            folder = Path(os.environ.get("CREDENTIALS_DIRECTORY", _SERVICE_CREDENTIALS))
            key = "password_credential"
            text = _contents(key, folder / str(table.password_credential))
        lines = [line.strip() for line in re.split(r"[\r\n]", text) if line.strip()]
        if len(lines) != 1:
            raise SpamdError(f"`{key}` gives {len(lines)} lines: it must give the secret alone, on one line")
        return lines[0]


def accounts_of(table: Accounts) -> list[Account]:
    if table.user:
        return [Account(table, table.user)]
    if table.users_command:
        text = _output("users_command", table.users_command.words)
    else:
        text = _contents("users_file", Path(str(table.users_file)))
    accounts = [Account(table, user, reads_shared=not at) for at, user in enumerate(_users(text))]
    return accounts or [
        placeholder(table, "the list of users is empty: check `users_file` or `users_command`")
    ]


def all_accounts(imap: Imap) -> dict[Key, Account]:
    """Read every list of users now. One that fails gives a placeholder."""
    lists = []
    for table in imap.accounts:
        try:
            lists.append(accounts_of(table))
        except SpamdError as error:
            lists.append([placeholder(table, error)])
    return merged(lists)


def merged(lists: Iterable[list[Account]]) -> dict[Key, Account]:
    """A user's own table overrides a list that holds them too."""
    found: dict[Key, Account] = {}
    for account in sorted(chain.from_iterable(lists), key=lambda account: not account.table.user):
        found.setdefault(account.key, account)
    return found


def placeholder(table: Accounts, problem: SpamdError | str) -> Account:
    return Account(table, "(list of users)", problem=str(problem))


def _users(text: str) -> list[str]:
    """Return each user once. What follows a colon is dropped, so that a passwd file will do."""
    users: dict[str, str] = {}
    for line in text.splitlines():
        if user := _COMMENT.sub("", line).partition(":")[0].strip():
            users.setdefault(user.lower(), user)
    return list(users.values())


def _contents(key: str, file: Path) -> str:
    try:
        return _text(key, file.read_bytes())
    except OSError as error:
        fix = _FIXES.get(key, "check the path, and that the filter's user may read the file")
        raise SpamdError(f"cannot read {file} (`{key}`): {error.strerror}; {fix}") from None


def _output(key: str, words: list[str]) -> str:
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS)
    except OSError as error:
        raise SpamdError(f"cannot run {words[0]} (`{key}`): {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise SpamdError(f"{words[0]} (`{key}`) did not end within {COMMAND_SECONDS} s") from None
    if done.returncode:
        raise SpamdError(
            f"{words[0]} (`{key}`) ended with status {done.returncode}: run it by hand to see why"
        )
    return _text(key, done.stdout)


def _text(key: str, data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise SpamdError(f"`{key}` does not give UTF-8 text: save it as UTF-8")
    return text
