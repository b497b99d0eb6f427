"""Checks that Postfix can reach the milter, and delivers mail when it cannot. It only runs `postconf`."""

import grp
import os
import pwd
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from spamd.config.section import Address
from spamd.doctor.findings import (
    LONGEST_WAIT,
    Finding,
    failed,
    find_program,
    ok,
    permits,
    seconds_of,
    warning,
)

#: Seconds. These are the settings of deploy/postfix/main.cf.
_TIMEOUTS = {"connect_timeout": 2, "command_timeout": 5, "content_timeout": 15}
_LOOPBACK = {"127.0.0.1", "localhost"}
_RELOAD = "then run `postfix reload`"
_PUBLIC_SERVICE = re.compile(r"(.*:)?(smtp|25)/inet|smtpd/pass")


@dataclass(frozen=True)
class _Server:
    """One smtpd of master.cf, with the settings that apply to it."""

    name: str
    chrooted: bool
    settings: dict[str, str]

    @property
    def spool(self) -> Path:
        return Path(self.settings["queue_directory"])

    def milters(self) -> dict[str, dict[str, str]]:
        """Return each milter's address, and the settings that it has in braces."""
        found = {}
        for entry in entries(self.settings["smtpd_milters"]):
            address, _, rest = re.sub(r"[\s,]+", " ", entry.strip("{}, ")).partition(" ")
            found[address] = dict(re.findall(r"(\w+) ?= ?(\S+)", rest))
        return {} if "no_milters" in self.settings["receive_override_options"] else found

    def own_settings(self, milter: Address) -> dict[str, str] | None:
        """Return the settings in braces of the entry that leads to this milter, if one does."""
        return next((own for entry, own in self.milters().items() if self._leads(entry, milter)), None)

    def _leads(self, entry: str, milter: Address) -> bool:
        kind, _, place = entry.partition(":")
        if milter.path:
            seen = self.spool / (place.lstrip("/") if self.chrooted else place)
            return kind in ("unix", "local") and seen.resolve() == Path(milter.path).resolve()
        host, _, port = place.rpartition(":")
        hosts = {host.strip("[]"), milter.host}
        same_host = len(hosts) == 1 or hosts == _LOOPBACK or milter.host in ("0.0.0.0", "::")
        return kind == "inet" and port == str(milter.port) and same_host


def check(milter: Address, deadline: float, folder: Path | None) -> Iterator[Finding]:
    """`folder` holds main.cf, where that is not Postfix's default."""
    if not (postconf := find_postconf(folder)):
        missing = "neither Postfix nor Sendmail is set up on this host, so their settings were not checked"
        yield warning(missing, "compare your mail server's settings with its page in docs/")
        return
    try:
        servers = _servers([postconf, *(["-c", str(folder)] if folder else [])])
    except subprocess.CalledProcessError as error:
        yield failed(error.stderr.strip(), "mend what it names, or give main.cf's folder with --postfix")
        return
    filtered = [(server, own) for server in servers if (own := server.own_settings(milter)) is not None]
    for server in servers:
        if server.own_settings(milter) is None and (_PUBLIC_SERVICE.fullmatch(server.name) or not filtered):
            yield _not_filtered(server, milter, deadline)
    if not servers:
        yield failed("master.cf has no smtpd, so no mail reaches the filter", f"enable one, {_RELOAD}")
    for server, own in filtered:
        faults = [*_waits(server, own, deadline), *_macros(server), *_access(server, milter)]
        yield from faults or [ok(f"{server.name} uses the filter, and accepts mail while it is down")]


def find_postconf(folder: Path | None) -> str | None:
    """None where Postfix is not set up."""
    postconf = find_program("postconf")
    return postconf if postconf and (folder or _is_configured(postconf)) else None


def entry_for(milter: Address, deadline: float, postconf: str, folder: Path) -> tuple[str | None, bool]:
    """How a list of milters names the filter, and whether an smtpd uses it already."""
    servers = _servers([postconf, "-c", str(folder)])
    is_used = any(server.own_settings(milter) is not None for server in servers)
    return _entry(servers[0], milter, deadline) if servers else None, is_used


def entries(setting: str) -> list[str]:
    """The items of a list, each with its braces."""
    return re.findall(r"[^\s,{}]*\{[^}]*\}|[^\s,{}]+", setting)


def _run(command: list[str], check: bool = True) -> str:
    """As the caller: root that acts as the filter's user would run it like a set-uid program."""
    caller: dict[str, Any] = {"user": os.getuid(), "group": os.getgid()}
    done = subprocess.run(command, capture_output=True, check=check, text=True, errors="replace", **caller)
    return str(done.stdout)


def _is_configured(postconf: str) -> bool:
    default = _run([postconf, "-dh", "config_directory"], check=False)
    return Path(os.environ.get("MAIL_CONFIG") or default.strip(), "main.cf").exists()


def _servers(postconf: list[str]) -> list[_Server]:
    def ask(option: str) -> dict[str, str]:
        return dict(re.findall(r"(?m)^(\S+) = ?(.*)", _run([*postconf, option])))

    main, fields, overrides = ask("-x"), ask("-F"), ask("-xP")
    servers = []
    for key, command in fields.items():
        name, _, field = key.rpartition("/")
        if field == "command" and command.split()[0] == "smtpd":
            own = {key.removeprefix(f"{name}/"): value for key, value in overrides.items()}
            chroot = fields[f"{name}/chroot"]
            by_default = chroot == "-" and main["compatibility_level"] == "0"
            servers.append(_Server(name, chroot == "y" or by_default, main | own))
    return servers


def _entry(server: _Server, milter: Address, deadline: float) -> str | None:
    """None for a socket that the server cannot see."""
    host = milter.local_host
    address = str(milter) if milter.path else f"inet:{f'[{host}]' if ':' in host else host}:{milter.port}"
    if milter.path and Path(milter.path).is_relative_to(server.spool):
        address = f"unix:{Path(milter.path).relative_to(server.spool)}"
    elif milter.path and server.chrooted:
        return None
    waits = _TIMEOUTS | {"content_timeout": max(_TIMEOUTS["content_timeout"], round(deadline + 10))}
    options = ", ".join(f"{name}={wait}s" for name, wait in waits.items())
    return f"{{ {address}, default_action=accept, {options} }}"


def _not_filtered(server: _Server, milter: Address, deadline: float) -> Finding:
    if not (entry := _entry(server, milter, deadline)):
        return failed(
            f"{server.name} runs in a chroot, from which it cannot see {milter.path}",
            f"set `listen.milter` to a TCP address, or to a socket under {server.spool}: see docs/postfix.md",
        )
    return failed(
        f"{server.name} does not use {milter}: its milters are {', '.join(server.milters()) or 'none'}",
        f"add `{entry}` to smtpd_milters in main.cf, see that master.cf does not override it, {_RELOAD}",
    )


def _waits(server: _Server, own: dict[str, str], deadline: float) -> Iterator[Finding]:
    def setting(name: str) -> str:
        return own.get(name) or server.settings[f"milter_{name}"]

    def fix(name: str, value: str) -> str:
        return f"set `{name}={value}` in the braces round the filter's address in smtpd_milters, {_RELOAD}"

    if (action := setting("default_action")).lower() != "accept":
        text = f"{server.name} answers `{action}` to all mail while the filter is down"
        yield failed(text, fix("default_action", "accept"))
    for name, advised in _TIMEOUTS.items():
        least = deadline if name == "content_timeout" else 0
        better = fix(name, f"{max(advised, least + 10 if least else 0):.0f}s")
        if (seconds := seconds_of(setting(name))) is None:
            yield failed(f"{server.name} has {name}={setting(name)}, which is not a time", better)
        elif seconds <= least:
            yield failed(f"{server.name} gives up after {seconds} s, before the filter's deadline", better)
        elif seconds > least + LONGEST_WAIT:
            yield warning(f"{server.name} holds each message for {seconds} s if the filter freezes", better)


def _macros(server: _Server) -> Iterator[Finding]:
    if "{auth_authen}" not in server.settings["milter_mail_macros"]:
        text = f"{server.name} does not say who has logged in, so your users' own mail would be scored"
        yield failed(text, f"add {{auth_authen}} to milter_mail_macros, {_RELOAD}")


def _access(server: _Server, milter: Address) -> Iterator[Finding]:
    """Postfix enters its spool folder as root, and only then becomes its own user."""
    if not milter.path or not (socket := Path(milter.path).resolve()).exists():
        return
    user = pwd.getpwnam(server.settings["mail_owner"])
    group = grp.getgrgid(user.pw_gid).gr_name
    may = partial(permits, user.pw_uid, os.getgrouplist(user.pw_name, user.pw_gid))
    above_spool = server.spool.resolve().parents if socket.is_relative_to(server.spool.resolve()) else ()
    for folder in socket.parents:
        if folder not in above_spool and not may(folder, os.X_OK):
            fix = f"run `chgrp {group} {folder} && chmod g+xs {folder}`, and restart the filter"
            yield failed(f"user {user.pw_name} cannot enter {folder}", fix)
    if not may(socket, os.W_OK):
        fix = f"run `chgrp {group} {socket.parent} && chmod g+xs {socket.parent}`, and restart the filter"
        yield failed(f"user {user.pw_name} cannot write to {socket}", fix)
