"""Users of a real Dovecot, and a watcher whose passes the test makes one by one, or lets run."""

import os
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from spamd.config import Settings
from spamd.imap import mailbox
from spamd.imap.accounts import accounts_of
from spamd.imap.session import connect
from spamd.imap.watcher import watch
from spamd.labels import Verdict
from spamd.mail.identity import digest
from spamd.store import watching
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from tests.servers.process import wait_until

SEEN, DELETED = rb"\Seen", rb"\Deleted"
SPAM, HAM = ("spam", "move"), ("ham", "move")
SPAM_SAMPLE, HAM_SAMPLE = ("spam", "sample"), ("ham", "sample")


def marked(raw, verdict="spam"):
    flag = "Yes" if verdict == "spam" else "No"
    status = f"X-Spam-Status: {flag}, score=0.500 required=0.900 verdict={verdict} chi2=0.500"
    return f"X-Spam-Flag: {flag.upper()}\r\n{status}\r\n".encode() + raw


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


class Site:
    def __init__(self, dovecot, folder):
        self.dovecot, self.folder = dovecot, folder
        self.config = {"data": str(folder / "data")}
        self.current_verdict = lambda _: Verdict.HAM
        self.users = []
        self.configure()
        self.database = Database.open(self.settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for user in self.users:
            user.client.shutdown()
        self.database.close()

    def configure(self, **sections):
        """Change the settings, as SIGHUP does."""
        self.config |= sections
        self.settings = self.settings_with()
        for user in self.users:
            user.restart()

    def settings_with(self, **sections):
        return msgspec.convert(self.config | sections, Settings, dec_hook=lambda kind, text: kind(text))

    def feedback(self, **feedback):
        self.configure(feedback=feedback)

    def user(self, **table):
        self.users.append(User(self, next(self.dovecot.unused), table))
        return self.users[-1]

    def lessons(self):
        return {lesson.digest: (lesson.label, lesson.source) for lesson in Ledger(self.database).lessons()}

    def lesson(self, raw):
        return self.lessons().get(digest(raw))

    def counts(self):
        return Counter(self.lessons().values())

    def states(self):
        return {state.name: state for state in watching.account_states(self.database)}

    def wait_for(self, state, *names):
        def reached():
            states = self.states()
            return all(name in states and states[name].state == state for name in names) and states

        return wait_until(reached, f"{names} to be {state}")

    @contextmanager
    def watching(self, *tables, **imap):
        """Run the real loop."""
        self.configure(imap={"accounts": tables, **imap})
        stop = threading.Event()
        thread = threading.Thread(target=watch, args=(lambda: self.settings, stop, self.current_verdict))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


class User:
    def __init__(self, site, name, table):
        self.site, self.name, self.table = site, name, site.dovecot.table(name, **table)
        self.client = site.dovecot.client(name)
        self.restart()

    def restart(self):
        """The watcher forgets all that is not in the database."""
        site = self.site
        (table,) = site.settings_with(imap={"accounts": [self.table]}).imap.accounts
        (self.account,) = accounts_of(table)
        shared = mailbox.WatchContext(
            site.settings, site.database, "test", lambda mail: site.current_verdict(mail)
        )
        self.mailbox = mailbox.Mailbox(shared, self.account)

    def sync(self, tamper=lambda session: None):
        """Have the watcher make one pass."""
        wanted = {user.account.key: watching.Health() for user in self.site.users}
        held = watching.claim(self.site.database, "test", wanted)
        self.mailbox.check_revision(held[self.account.key])
        with connect(self.account, 60) as session:
            tamper(session)
            self.mailbox.sync(session)
        return self

    def records(self):
        return mailbox.MailboxIndex.decode(watching.load(self.site.database, self.account.key)[1]).records

    def deliver(self, raw):
        self.site.dovecot.deliver(self.name, raw)
        return self

    def create(self, *folders):
        for folder in folders:
            self.client.create_folder(folder)
        return self

    def append(self, folder, *messages, flags=(), days=0):
        for raw in messages:
            self.client.append(folder, raw, flags, days_ago(days))
        return self

    def fill(self, folder, messages, flags="", days=0):
        """Write many messages straight into the Maildir."""
        self.client.select_folder(folder)
        self.client.unselect_folder()
        when = days_ago(days).timestamp()
        for number, raw in enumerate(messages):
            file = self._maildir(folder) / "cur" / f"{int(when)}.M{time.time_ns()}.test:2,{flags}"
            file.write_bytes(raw)
            os.utime(file, (when + number / 10, when + number / 10))
        return self

    def uids(self, folder, raw=None):
        self.client.select_folder(folder)
        named = ["HEADER", "Message-ID", re.search(rb"Message-ID: (\S+)", raw)[1]] if raw else []
        uids = self.client.search(["UNDELETED", *named])
        assert uids, f"nothing matches in {folder}"
        return uids

    def move(self, source, target, raw=None):
        self.client.move(self.uids(source, raw), target)
        return self

    def copy(self, source, target, raw=None):
        self.client.copy(self.uids(source, raw), target)
        return self

    def upload(self, source, target, raw=None):
        """Copy as clients do between servers: download, then APPEND."""
        found = self.client.fetch(self.uids(source, raw), ["BODY.PEEK[]"])
        return self.append(target, *(items[b"BODY[]"] for items in found.values()))

    def flag(self, folder, flag, raw=None):
        self.client.add_flags(self.uids(folder, raw), [flag])
        return self

    def expunge(self, folder):
        self.client.select_folder(folder)
        self.client.expunge()
        return self

    def delete(self, folder, raw=None):
        return self.flag(folder, DELETED, raw).expunge(folder)

    def renumber(self, *folders):
        """Give folders a new UIDVALIDITY and new UIDs, as the loss of Dovecot's indexes does."""
        self.client.logout()
        for folder in folders:
            for file in self._maildir(folder).glob("dovecot[.-]*"):
                if "uidvalidity" not in file.name and "keywords" not in file.name:
                    file.unlink()
        for file in self._maildir("INBOX").glob("dovecot.list.index*"):
            file.unlink()
        self.client = self.site.dovecot.client(self.name)
        return self

    def _maildir(self, folder):
        home = Path(self.site.dovecot.home, "users", self.name, "mail")
        return home if folder == "INBOX" else home / f".{folder}"
