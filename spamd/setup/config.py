"""Puts the postmaster's answers into the config file. Its comments and its other settings stay."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from spamd.config import SERVICE_CONFIG, Settings
from spamd.config.section import Address
from spamd.setup import users
from spamd.setup.changes import SHIPPED, Changes, Command, File, read, succeeds
from spamd.setup.dovecot import MASTER_USER, Dovecot

_PASSWORD = "imap.pw"


@dataclass(frozen=True)
class Answers:
    domains: Sequence[str]
    protected_names: Sequence[str]
    #: Score and record, but change no mail, as beside another filter.
    trial: bool
    web: Address | None
    #: Whose mailboxes to learn from.
    users: Sequence[str]


def changes(
    file: Path, settings: Settings, answers: Answers, dovecot: Dovecot | None
) -> tuple[Changes, str | None]:
    """Also returns the master user's password, where the watcher's accounts are those of setup."""
    document: Any = tomlkit.parse(
        (read(file) if file.exists() else read(SHIPPED / "spamd.toml")).lstrip("\ufeff")
    )
    chosen = {
        ("site", "domains"): (tuple(answers.domains), settings.site.domains),
        ("site", "protected_names"): (tuple(answers.protected_names), settings.site.protected_names),
        ("daemon", "dry_run"): (answers.trial, settings.daemon.dry_run),
        ("listen", "web"): (answers.web, settings.listen.web),
    }
    for (table, key), (value, now) in chosen.items():
        if value is None:
            document.get(table, {}).pop(key, None)
        elif value != now:
            document.setdefault(table, {})[key] = str(value) if isinstance(value, str) else value
    owner = settings.data.stat() if settings.data.exists() and os.geteuid() == 0 else None
    user, group = (owner.st_uid, owner.st_gid) if owner else (-1, -1)
    result, password = Changes("The filter"), None
    password_file, accounts = file.with_name(_PASSWORD).absolute(), settings.imap.accounts
    if (
        dovecot
        and answers.users
        and (not accounts or any(one.password_file == password_file for one in accounts))
    ):
        password = read(password_file).strip() or secrets.token_hex(24)
        result.files.append(File(password_file, f"{password}\n", 0o600, user, group, secret=True))
        users_file = file.with_name(users.FILE_NAME)
        result.files.append(File(users_file, users.listed(users_file, answers.users), 0o640, -1, group))
        if not accounts:
            document.setdefault("imap", tomlkit.table(is_super_table=True))["accounts"] = [_account(dovecot)]
    result.files.append(File(file, tomlkit.dumps(document), 0o640, -1, group))
    if result.pending and not restart_command(file):
        result.notes.append("Start the filter, or restart it, so that it takes the new config.")
    return result, password


def spam_is_filed(file: Path) -> Changes:
    """Tells the watcher that the rule is in place, unless the postmaster has said whether it is."""
    document: Any = tomlkit.parse(read(file).lstrip("\ufeff"))
    document.setdefault("feedback", {}).setdefault("spam_is_filed", True)
    return Changes("The filter", [File(file, tomlkit.dumps(document))])


def restart_command(file: Path) -> Command | None:
    """None unless the service runs with this config."""
    running = file == SERVICE_CONFIG and succeeds(["systemctl", "is-active", "spamd-milter"])
    return ["systemctl", "restart", "spamd-milter"] if running else None


def _account(dovecot: Dovecot) -> dict[str, object]:
    server = {"host": "127.0.0.1", "port": dovecot.port(), "tls": "none"}
    return server | {"master_user": MASTER_USER, "password_file": _PASSWORD, "users_file": users.FILE_NAME}
