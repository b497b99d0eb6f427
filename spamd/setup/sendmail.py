"""Finds Sendmail's domains, and adds the filter to its m4 files."""

import re
from pathlib import Path

from spamd.config import Settings
from spamd.config.section import Address
from spamd.doctor.sendmail import FOLDER, socket_of
from spamd.setup.changes import SHIPPED, Changes, File, read, succeeds
from spamd.setup.milters import OTHER_FILTER, place_among

_SHIPPED_SOCKET = "inet:8894@127.0.0.1"
# Any DAEMON_OPTIONS line turns off the default listener.
_PUBLIC_LISTENER = "DAEMON_OPTIONS(`Name=MTA, Port=smtp')dnl\n"


class Sendmail:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def domains(self) -> list[str]:
        names = re.findall(r"(?m)^(?!localhost\b)[\w-]+(?:\.[\w-]+)+", read(self.folder / "local-host-names"))
        return [name.lower() for name in names]

    def has_other_filter(self) -> bool:
        return bool(OTHER_FILTER.search(re.sub(r"(?m)^dnl.*", "", read(self.folder / "sendmail.mc"))))

    def uses(self, milter: Address) -> bool:
        return socket_of(milter) in read(self.folder / "sendmail.mc")

    def changes(self, milter: Address, settings: Settings) -> Changes:
        changes = Changes("Sendmail")
        server, submit = self.folder / "sendmail.mc", self.folder / "submit.mc"
        if not self.uses(milter):
            text = read(server)
            lines = _shipped("spamd-milter.m4").replace(_SHIPPED_SOCKET, socket_of(milter))
            lines += _PUBLIC_LISTENER * (not re.search(r"(?m)^DAEMON_OPTIONS", text))
            milters = re.findall(r"(?m)^INPUT_MAIL_FILTER.*", text)
            following = [*map(re.escape, milters), "MAILER"][place_among(milters, settings)]
            changes.files.append(File(server, _above(following, text, lines)))
            if submit.exists() and "RELAY_MAILER_ARGS" not in (text := read(submit)):
                changes.files.append(File(submit, _above(r"FEATURE\(`?msp", text, _shipped("submit.m4"))))
        if (self.folder / "Makefile").exists():
            changes.checks.append(["make", "-C", self.folder])
        if self.folder == FOLDER and succeeds(["systemctl", "is-active", "sendmail"]):
            changes.reload = ["systemctl", "restart", "sendmail"]
        elif changes.files:
            changes.notes.append("Build sendmail.cf and submit.cf again if need be, and restart Sendmail.")
        return changes


def find(folder: Path | None) -> Sendmail | None:
    return Sendmail(folder or FOLDER) if ((folder or FOLDER) / "sendmail.mc").exists() else None


def _shipped(name: str) -> str:
    return re.sub(r"(?m)^dnl.*\n", "", read(SHIPPED / "sendmail" / name))


def _above(pattern: str, text: str, lines: str) -> str:
    found = re.search(f"(?m)^{pattern}", text)
    return text[: found.start()] + lines + text[found.start() :] if found else f"{text.rstrip()}\n{lines}"
