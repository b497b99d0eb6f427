"""Finds Postfix's domains, adds the filter to its milters, and hands its mail to Dovecot."""

import pwd
import re
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from spamd.config import Settings
from spamd.config.section import Address
from spamd.doctor import postfix as postfix_checks
from spamd.setup import delivery
from spamd.setup.changes import Changes, Command, File, read, run, succeeds
from spamd.setup.milters import OTHER_FILTER, place_among

_DOMAIN_LISTS = ("mydestination", "virtual_mailbox_domains", "virtual_alias_domains", "relay_domains")
_LOCAL_TABLE, _PEOPLE_TABLE = "mailbox_transport_maps", "dovecot-users.regexp"
_DELIVERY = ("mailbox_command", "mailbox_transport", _LOCAL_TABLE, "local_transport", "virtual_transport")
# The tables whose source is a text file with the key first.
_TEXT_TABLE = re.compile(r"(?:(?:proxy:)?(?:hash|btree|cdb|lmdb|dbm|texthash):)?(/.*)")
_DOMAIN = re.compile(r"(?!localhost\b)(?:[\w-]+\.)+(?!localdomain$)[\w-]+")


class Postfix:
    def __init__(self, postconf: str, folder: Path | None) -> None:
        self._postconf = postconf
        self.folder = folder or Path(run([postconf, "-h", "config_directory"]).strip())

    @property
    def spool(self) -> Path:
        return Path(self._value("queue_directory"))

    @property
    def owner(self) -> str:
        return self._value("mail_owner")

    def domains(self) -> list[str]:
        """Those in a database or a directory are not found."""
        names: list[str] = []
        for entry in re.split(r"[\s,{}]+", self._ask("-xh", *_DOMAIN_LISTS)):
            names += _keys(entry) or [entry.removeprefix("inline:").partition("=")[0]]
        return list(dict.fromkeys(name.lower() for name in names if _DOMAIN.fullmatch(name.lower())))

    def has_other_filter(self) -> bool:
        return bool(OTHER_FILTER.search(self._ask("-xh", "smtpd_milters", "content_filter")))

    def uses(self, milter: Address) -> bool:
        return postfix_checks.entry_for(milter, 0, self._postconf, self.folder)[1]

    def hands_to_dovecot(self) -> bool:
        return bool(re.search("lmtp|dovecot", self._ask("-xh", *_DELIVERY)))

    def delivers_by_itself(self) -> bool:
        """A table of transports may lead anywhere."""
        return not (self.hands_to_dovecot() or self._value("transport_maps"))

    def changes(self, milter: Address, settings: Settings, dovecot_listens: bool) -> Changes:
        changes = Changes("Postfix", checks=[[self._postconf, "-c", self.folder, "-n"]])
        new = self._milters(milter, settings)
        if self.delivers_by_itself() and not settings.daemon.dry_run:
            new |= (handed_over := self._to_dovecot() if dovecot_listens else {})
            if _LOCAL_TABLE in handed_over:
                changes.files.append(File(self.folder / _PEOPLE_TABLE, delivery.PEOPLE_TABLE))
            if not handed_over:
                changes.notes.append(
                    "Postfix delivers mail by itself, so Dovecot's rule cannot file spam in Junk. "
                    "Setup changes that only when it sees Dovecot accept every user's mail: "
                    "see docs/dovecot.md."
                )
        if new:
            changes.files.append(File(self.folder / "main.cf", self._with(new)))
        command: Command = [Path(self._postconf).with_name("postfix"), "-c", self.folder]
        if succeeds([*command, "status"]):
            changes.reload = [*command, "reload"]
        if self.has_other_filter() and not settings.daemon.dry_run:
            changes.notes.append("The old filter still runs. To take it out, see docs/migrating.md.")
        return changes

    def _milters(self, milter: Address, settings: Settings) -> dict[str, str]:
        new = {}
        entry, is_used = postfix_checks.entry_for(
            milter, settings.daemon.deadline, self._postconf, self.folder
        )
        if entry and not is_used:
            milters = postfix_checks.entries(self._ask("-h", "smtpd_milters"))
            milters.insert(place_among(milters, settings), entry)
            new["smtpd_milters"] = ", ".join(milters)
        # A hijacked web application sends with the `sendmail` command. Milters that sign come after.
        local = self._ask("-h", "non_smtpd_milters")
        if entry and "smtpd_milters" not in local:
            address = entry.strip("{ ").partition(",")[0].rpartition(":")[2]
            if address not in self._value("non_smtpd_milters"):
                new["non_smtpd_milters"] = ", ".join([entry, *postfix_checks.entries(local)])
        return new

    def _to_dovecot(self) -> dict[str, str]:
        """A mailbox_command, such as procmail, runs users' own rules, so it stays."""
        new, host = {}, self._value("myhostname")
        people = [f"{user.pw_name}@{host}" for user in pwd.getpwall() if user.pw_uid in delivery.PEOPLE]
        own_way = self._value("mailbox_command", "mailbox_command_maps", "mailbox_transport", _LOCAL_TABLE)
        if self._value("mydestination") and not own_way and self._dovecot_accepts(people):
            new[_LOCAL_TABLE] = f"pipemap:{{unix:passwd.byname, regexp:{self.folder / _PEOPLE_TABLE}}}"
        tables = [_keys(table) for table in postfix_checks.entries(self._value("virtual_mailbox_maps"))]
        mailboxes = [key for keys in tables for key in keys if "@" in key] if all(tables) else []
        if self._value("virtual_transport") == "virtual" and self._dovecot_accepts(mailboxes):
            new["virtual_transport"] = delivery.TRANSPORT
        return new

    def _dovecot_accepts(self, recipients: list[str]) -> bool:
        if not recipients:
            return False
        details = [
            recipients[0].replace("@", f"{sign}detail@") for sign in self._value("recipient_delimiter")
        ]
        return delivery.accepts(self.spool, recipients + details)

    def _value(self, *names: str) -> str:
        return self._ask("-xh", *names).strip()

    def _ask(self, *arguments: str) -> str:
        return run([self._postconf, "-c", self.folder, *arguments])

    def _with(self, settings: dict[str, str]) -> str:
        """main.cf as postconf itself would change it."""
        with TemporaryDirectory() as scratch:
            main = Path(shutil.copy2(self.folder / "main.cf", scratch))
            run([self._postconf, "-c", scratch, "-e", *(f"{name} = {one}" for name, one in settings.items())])
            return read(main)


def _keys(table: str) -> list[str]:
    """None are found in a table that is no text file."""
    with suppress(OSError):
        if found := _TEXT_TABLE.fullmatch(table):
            return re.findall(r"(?m)^[^\s#,]+", read(Path(found[1])))
    return []


def find(folder: Path | None) -> Postfix | None:
    postconf = postfix_checks.find_postconf(folder)
    return Postfix(postconf, folder) if postconf else None
