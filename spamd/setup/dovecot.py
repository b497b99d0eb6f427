"""Finds Dovecot's users, has it file spam in Junk, and gives the watcher a master user."""

import grp
import pwd
import re
from contextlib import suppress
from pathlib import Path

from spamd.doctor.findings import find_program
from spamd.errors import SpamdError
from spamd.setup.changes import SHIPPED, Changes, Command, File, read, run, succeeds

MASTER_USER = "spamd-milter"

_FOLDER = Path("/etc/dovecot")
_PEOPLE = range(1000, 60_000)  # The user ids that are not those of the system's own accounts.
_RULE, _MASTER, _SIEVE = "95-spamd-milter.conf", "96-spamd-milter-master.conf", "spam-to-junk.sieve"
_MAILBOX = re.compile(r'(?m)^ *mailbox "?([^"{]+?)"? \{[^}]*?special_use = "?\\+(\w+)[^}]*\}\n')
_SIEVE_SETTING = re.compile(r"(?m)^ *(sieve_(?:before|after)) =")


class Dovecot:
    def __init__(self, program: str, folder: Path) -> None:
        self.folder, self._version = folder, run([program, "--version"])[:3]
        config: Command = ["-c", folder / "dovecot.conf"]
        self._doveconf: Command = [find_program("doveconf") or "doveconf", *config]
        self._doveadm: Command = [find_program("doveadm") or "doveadm", *config]

    def users(self) -> list[str]:
        """There are none where Dovecot is stopped, or its user database cannot be listed."""
        with suppress(SpamdError):
            system = {user.pw_name for user in pwd.getpwall() if user.pw_uid not in _PEOPLE}
            return sorted(set(run([*self._doveadm, "user", "*"]).split()) - system)
        return []

    def port(self) -> int:
        """Of plain IMAP, which Dovecot takes on loopback without TLS. 0 if that is off."""
        listener = re.search(r"inet_listener imap \{[^}]*?port = (\d+)", run([*self._doveconf, "-n"]))
        return int(listener[1]) if listener else 143

    def changes(self, master_password: str | None, file_spam: bool) -> Changes:
        changes = Changes("Dovecot", checks=[[*self._doveconf, "-n"]])
        if not re.search(r"(?m)^!include(_try)? .*conf\.d/\*\.conf", read(self.folder / "dovecot.conf")):
            changes.notes.append(
                f"{self.folder}/dovecot.conf does not include conf.d: follow docs/dovecot.md."
            )
            return changes
        if master_password:
            changes.files += self._master_user(master_password)
        if file_spam and not (self.folder / "conf.d" / _RULE).exists():
            if sievec := find_program("sievec"):
                changes.files += self._rule()
                changes.checks.append([sievec, *self._doveconf[1:], self.folder / _SIEVE])
                if "pop3" in run([*self._doveconf, "-h", "protocols"]):
                    changes.notes.append(f"POP3 never shows Junk: list its users in {self.folder / _SIEVE}.")
            else:
                changes.notes.append("To file spam in Junk, install dovecot-sieve, and run setup again.")
        if succeeds([*self._doveadm, "process", "status"]):
            changes.reload = [*self._doveadm, "reload"]
        return changes

    def _master_user(self, password: str) -> list[File]:
        hashes, config = self.folder / "spamd-milter.passwd", self.folder / "conf.d" / _MASTER
        files = [] if config.exists() else [File(config, self._shipped(_MASTER))]
        known = re.search(f"(?m)^{MASTER_USER}:([^:\\s]+)", read(hashes))
        if not (known and succeeds([*self._doveadm, "pw", "-t", known[1]], f"{password}\n")):
            hashed = run([*self._doveadm, "pw", "-s", "SSHA512"], f"{password}\n" * 2).split()[-1]
            group = grp.getgrnam(run([*self._doveconf, "-h", "default_internal_group"]).strip()).gr_gid
            others = re.sub(f"(?m)^{MASTER_USER}:.*\n?", "", read(hashes))
            files.append(File(hashes, f"{MASTER_USER}:{hashed}\n{others}", 0o640, group=group, secret=True))
        return files

    def _rule(self) -> list[File]:
        """The site's own folder names and Sieve scripts stay."""
        present = run([*self._doveconf, "-n"])
        names = {use: name for name, use in reversed(_MAILBOX.findall(present))}

        def mailbox(block: re.Match[str]) -> str:
            return block[0] if names.get(block[2], block[1]) == block[1] else ""

        def free_setting(found: re.Match[str]) -> str:
            taken = len(re.findall(rf"(?m)^ *{found[1]}\d* =", present))
            return found[0].replace(found[1], f"{found[1]}{taken + 1 if taken else ''}")

        config = _SIEVE_SETTING.sub(free_setting, _MAILBOX.sub(mailbox, self._shipped(_RULE)))
        script = read(SHIPPED / "dovecot" / _SIEVE).replace('"Junk"', f'"{names.get("Junk", "Junk")}"')
        return [File(self.folder / _SIEVE, script), File(self.folder / "conf.d" / _RULE, config)]

    def _shipped(self, name: str) -> str:
        text = read(SHIPPED / "dovecot" / self._version / name)
        if not text:
            raise SpamdError(f"Dovecot {self._version} is not known here: follow docs/dovecot.md")
        return text.replace(str(_FOLDER), str(self.folder))


def find(folder: Path | None) -> Dovecot | None:
    program, folder = find_program("dovecot"), (folder or _FOLDER).absolute()
    return Dovecot(program, folder) if program and (folder / "dovecot.conf").exists() else None
