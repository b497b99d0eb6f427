"""Checks that Sendmail uses the milter, and delivers mail when it cannot. It only reads sendmail.cf."""

import re
from collections.abc import Iterator
from pathlib import Path

from spamd.command import COMMAND
from spamd.config.section import Address
from spamd.doctor.findings import LONGEST_WAIT, Finding, failed, ok, seconds_of, warning

FOLDER = Path("/etc/mail")

#: Sendmail's own, in seconds: to connect, to send, for a reply, and for the reply to a whole message.
_DEFAULT_TIMEOUTS = {"C": "300", "S": "10", "R": "10", "E": "300"}
_REBUILD = "then run `make -C /etc/mail` and restart Sendmail"


def socket_of(milter: Address) -> str:
    """As Sendmail writes it."""
    host = milter.local_host
    return str(milter) if milter.path else f"inet{'6' * (':' in host)}:{milter.port}@{host}"


def is_set_up() -> bool:
    return (FOLDER / "sendmail.cf").exists()


def check(milter: Address, deadline: float, folder: Path | None) -> Iterator[Finding]:
    config = ((folder or FOLDER) / "sendmail.cf").read_text(errors="replace")
    options = dict(re.findall(r"(?m)^O (\S+?)=(.*)", config))
    used = re.split(r"[\s,;]+", options.get("InputMailFilters", ""))
    filters = (
        dict(re.findall(r"(\w)\w*=\s*([^,\s]*)", rest))
        for name, rest in re.findall(r"(?m)^X([^,\s]+)\s*,(.*)", config)
        if name in used
    )
    ours = next((one for one in filters if _plain(one.get("S", "")) == socket_of(milter)), None)
    if ours is None:
        yield failed(f"Sendmail does not use {milter}", f"run `{COMMAND} setup`, or follow docs/sendmail.md")
        return
    faults = [*_waits(ours, deadline), *_local_mail(config, options)]
    yield from faults or [ok("Sendmail uses the filter, and accepts mail while it is down")]


def _plain(socket: str) -> str:
    return socket.replace("local:", "unix:").replace("@localhost", "@127.0.0.1").replace("[", "").rstrip("]")


def _waits(ours: dict[str, str], deadline: float) -> Iterator[Finding]:
    if set(ours.get("F", "")) & set("RT4"):
        yield failed(
            "Sendmail refuses all mail while the filter is down",
            f"remove F={ours['F']} from the filter's line in sendmail.mc, {_REBUILD}",
        )
    reply = round(deadline + 3)
    fix = f"give the filter's line in sendmail.mc T=C:2s;S:5s;R:{reply}s;E:{reply + 7}s, {_REBUILD}"
    written = _DEFAULT_TIMEOUTS | dict(re.findall(r"(\w):(\w+)", ours.get("T", "")))
    waits = {step: seconds_of(text) or 0 for step, text in written.items()}
    if (shortest := min(waits["R"], waits["E"])) <= deadline:
        yield failed(f"Sendmail gives up after {shortest} s, before the filter's deadline", fix)
    elif (longest := max(waits.values())) > deadline + LONGEST_WAIT:
        yield warning(f"Sendmail holds each message for up to {longest} s if the filter freezes", fix)


def _local_mail(config: str, options: dict[str, str]) -> Iterator[Finding]:
    if "{auth_authen}" not in options.get("Milter.macros.envfrom", ""):
        text = "Sendmail does not say who has logged in, so your users' own mail would be marked"
        yield failed(text, f"add {{auth_authen}} to confMILTER_MACROS_ENVFROM, {_REBUILD}")
    if "Name=ORIGINATING" not in config or "{daemon_name}" not in options.get("Milter.macros.connect", ""):
        text = "mail from the sendmail command and from cron is marked like mail from outside"
        yield warning(text, "add the ORIGINATING listener of docs/sendmail.md")
