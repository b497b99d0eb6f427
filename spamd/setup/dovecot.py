"""Finds Dovecot's users, has it file spam in Junk, and gives the watcher a master user."""

import grp
import pwd
import re
from contextlib import suppress
from pathlib import Path

from spamd.doctor.findings import find_program
from spamd.errors import SpamdError
from spamd.setup import delivery
from spamd.setup.changes import SHIPPED, Changes, Command, File, read, run, succeeds
from spamd.setup.postfix import Postfix

MASTER_USER = "spamd-milter"

_FOLDER = Path("/etc/dovecot")
_RULE, _MASTER, _SIEVE = "95-spamd-milter.conf", "96-spamd-milter-master.conf", "spam-to-junk.sieve"
_LMTP, _POP3 = "94-spamd-milter-lmtp.conf", "97-spamd-milter-pop3.conf"
_NO_AUTO = {"2.3": "namespace/inbox/mailbox/{}/auto", "2.4": "*/mailbox_auto"}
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
            system = {user.pw_name for user in pwd.getpwall() if user.pw_uid not in delivery.PEOPLE}
            return sorted(set(run([*self._doveadm, "user", "*"]).split()) - system)
        return []

    def port(self) -> int:
        """Of plain IMAP, which Dovecot takes on loopback without TLS. 0 if that is off."""
        listener = re.search(r"inet_listener imap \{[^}]*?port = (\d+)", run([*self._doveconf, "-n"]))
        return int(listener[1]) if listener else 143

    def files_spam(self) -> bool:
        """For every user."""
        return _SIEVE in run([*self._doveconf, "-n"]) and not self._serves("pop3")

    def listens_to(self, postfix: Postfix) -> bool:
        return str(postfix.spool / delivery.SOCKET) in run([*self._doveconf, "-n"])

    def changes(self, master_password: str | None, file_spam: bool, postfix: Postfix | None) -> Changes:
        changes = Changes("Dovecot", checks=[[*self._doveconf, "-n"]])
        if not re.search(r"(?m)^!include(_try)? .*conf\.d/\*\.conf", read(self.folder / "dovecot.conf")):
            changes.notes.append(
                f"{self.folder}/dovecot.conf does not include conf.d: follow docs/dovecot.md."
            )
            return changes
        if master_password:
            changes.files += self._master_user(master_password)
        if file_spam and (sievec := find_program("sievec")):
            changes.files += self._rule()
            if any(file.path.name == _SIEVE for file in changes.pending):
                changes.checks.append([sievec, *self._doveconf[1:], self.folder / _SIEVE])
            if self._serves("pop3"):
                changes.notes.append(
                    "POP3 is on, so spam is filed only for the users who have a Junk folder."
                )
        elif file_spam:
            changes.notes.append("To file spam in Junk, install dovecot-sieve, and run setup again.")
        if file_spam and postfix and postfix.delivers_by_itself():
            if self._serves("lmtp"):
                text = delivery.listener(postfix.spool, postfix.owner, self._version, self.users())
                changes.files += self._unless_there(_LMTP, text)
            else:
                changes.notes.append("To file spam in Junk, install dovecot-lmtpd, and run setup again.")
        if succeeds([*self._doveadm, "process", "status"]):
            changes.reload = [*self._doveadm, "reload"]
        return changes

    def _master_user(self, password: str) -> list[File]:
        hashes, config = (
            self.folder / "spamd-milter.passwd",
            self._unless_there(_MASTER, self._shipped(_MASTER)),
        )
        known = re.search(f"(?m)^{MASTER_USER}:([^:\\s]+)", read(hashes))
        if known and succeeds([*self._doveadm, "pw", "-t", known[1]], f"{password}\n"):
            hashed = known[1]
        else:
            hashed = run([*self._doveadm, "pw", "-s", "SSHA512"], f"{password}\n" * 2).split()[-1]
        # A Junk folder that the watcher made would hide a POP3 user's mail.
        no_junk = f"::::::userdb_{_NO_AUTO[self._version].format(self._junk())}=no"
        line = f"{MASTER_USER}:{hashed}{no_junk * self._serves('pop3')}\n"
        group = grp.getgrnam(run([*self._doveconf, "-h", "default_internal_group"]).strip()).gr_gid
        others = re.sub(f"(?m)^{MASTER_USER}:.*\n?", "", read(hashes))
        return [
            *config,
            File(hashes, line + others, 0o640, group=group, secret=True),
        ]

    def _rule(self) -> list[File]:
        """The site's own folder names and Sieve scripts stay."""
        present, names, junk = run([*self._doveconf, "-n"]), self._folder_names(), f'"{self._junk()}"'

        def mailbox(block: re.Match[str]) -> str:
            return block[0] if names.get(block[2], block[1]) == block[1] else ""

        def free_setting(found: re.Match[str]) -> str:
            taken = len(re.findall(rf"(?m)^ *{found[1]}\d* =", present))
            return found[0].replace(found[1], f"{found[1]}{taken + 1 if taken else ''}")

        config = _SIEVE_SETTING.sub(free_setting, _MAILBOX.sub(mailbox, self._shipped(_RULE)))
        files = self._unless_there(_RULE, config)
        script = read(self.folder / _SIEVE) or read(SHIPPED / "dovecot" / _SIEVE).replace('"Junk"', junk)
        if self._serves("pop3") and "if not mailboxexists" in script:
            files += self._unless_there(_POP3, read(SHIPPED / "dovecot" / _POP3).replace('"Junk"', junk))
            script = script.replace("#if not mailboxexists", "if not mailboxexists")
        return [File(self.folder / _SIEVE, script), *files]

    def _folder_names(self) -> dict[str, str]:
        """By their special use."""
        return {use: name for name, use in reversed(_MAILBOX.findall(run([*self._doveconf, "-n"])))}

    def _junk(self) -> str:
        return self._folder_names().get("Junk", "Junk")

    def _serves(self, protocol: str) -> bool:
        return protocol in run([*self._doveconf, "protocols"])

    def _unless_there(self, name: str, text: str) -> list[File]:
        """The postmaster may have edited it."""
        return [] if (path := self.folder / "conf.d" / name).exists() else [File(path, text)]

    def _shipped(self, name: str) -> str:
        text = read(SHIPPED / "dovecot" / self._version / name)
        if not text:
            raise SpamdError(f"Dovecot {self._version} is not known here: follow docs/dovecot.md")
        return text.replace(str(_FOLDER), str(self.folder))


def find(folder: Path | None) -> Dovecot | None:
    program, folder = find_program("dovecot"), (folder or _FOLDER).absolute()
    return Dovecot(program, folder) if program and (folder / "dovecot.conf").exists() else None
