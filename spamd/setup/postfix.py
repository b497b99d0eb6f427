"""Finds Postfix's domains, and adds the filter to its milters."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from spamd.config import Settings
from spamd.config.section import Address
from spamd.doctor import postfix as postfix_checks
from spamd.setup.changes import OTHER_FILTER, Changes, Command, File, read, run, succeeds

_DOMAIN_LISTS = ("mydestination", "virtual_mailbox_domains", "virtual_alias_domains", "relay_domains")
_DELIVERY = ("mailbox_command", "mailbox_transport", "local_transport", "virtual_transport", "transport_maps")
# The tables whose source is a text file with the key first.
_TEXT_TABLE = re.compile(r"(?:(?:proxy:)?(?:hash|btree|cdb|lmdb|dbm|texthash):)?(/.*)")
_DOMAIN = re.compile(r"(?!localhost\b)(?:[\w-]+\.)+(?!localdomain$)[\w-]+")


class Postfix:
    def __init__(self, postconf: str, folder: Path | None) -> None:
        self._postconf = postconf
        self.folder = folder or Path(run([postconf, "-h", "config_directory"]).strip())

    def domains(self) -> list[str]:
        """Those in a database or a directory are not found."""
        names: list[str] = []
        for entry in re.split(r"[\s,{}]+", self._ask("-xh", *_DOMAIN_LISTS)):
            if table := _TEXT_TABLE.fullmatch(entry):
                with suppress(OSError):
                    names += re.findall(r"(?m)^[^\s#,]+", read(Path(table[1])))
            else:
                names.append(entry.removeprefix("inline:").partition("=")[0])
        return list(dict.fromkeys(name.lower() for name in names if _DOMAIN.fullmatch(name.lower())))

    def has_other_filter(self) -> bool:
        return bool(OTHER_FILTER.search(self._ask("-xh", "smtpd_milters", "content_filter")))

    def changes(self, milter: Address, settings: Settings) -> Changes:
        changes = Changes("Postfix", checks=[[self._postconf, "-c", self.folder, "-n"]])
        if entry := postfix_checks.missing_entry(
            milter, settings.daemon.deadline, self._postconf, self.folder
        ):
            # Last, so that it sees what the site's verifiers and its old filter add.
            milters = ", ".join(filter(None, (self._ask("-h", "smtpd_milters").strip(" ,\n"), entry)))
            changes.files.append(File(self.folder / "main.cf", self._with(f"smtpd_milters = {milters}")))
        command: Command = [Path(self._postconf).with_name("postfix"), "-c", self.folder]
        if succeeds([*command, "status"]):
            changes.reload = [*command, "reload"]
        if not re.search("lmtp|dovecot|:/", self._ask("-xh", *_DELIVERY)):
            changes.notes.append(
                "Postfix delivers mail by itself, so Dovecot's rule cannot file spam in Junk. "
                "To hand the mail to Dovecot, see docs/dovecot.md."
            )
        if self.has_other_filter() and not settings.daemon.dry_run:
            changes.notes.append("The old filter still runs. To take it out, see docs/migrating.md.")
        return changes

    def _ask(self, *arguments: str) -> str:
        return run([self._postconf, "-c", self.folder, *arguments])

    def _with(self, setting: str) -> str:
        """main.cf as postconf itself would change it."""
        with TemporaryDirectory() as scratch:
            main = Path(shutil.copy2(self.folder / "main.cf", scratch))
            run([self._postconf, "-c", scratch, "-e", setting])
            return read(main)


def find(folder: Path | None) -> Postfix | None:
    postconf = postfix_checks.find_postconf(folder)
    return Postfix(postconf, folder) if postconf else None
