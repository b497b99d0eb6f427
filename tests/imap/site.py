"""Users of a real IMAP server, and a watcher whose passes the test makes one by one, or lets run."""

import re
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from sqlalchemy import select

from spamd.config import Settings
from spamd.imap import problems
from spamd.imap.accounts import accounts_of
from spamd.imap.context import WatchContext
from spamd.imap.mailbox import Mailbox
from spamd.imap.records import MailboxIndex
from spamd.imap.session import connect
from spamd.imap.watcher import watch
from spamd.mail.identity import digest
from spamd.store import watching
from spamd.store.database import Database
from spamd.store.history import actions
from spamd.store.ledger import Ledger
from spamd.store.opinions import State, opinions
from tests.servers.process import wait_until

SEEN, DELETED = rb"\Seen", rb"\Deleted"
SPAM, HAM = ("spam", "move"), ("ham", "move")
SPAM_SAMPLE, HAM_SAMPLE = ("spam", "sample"), ("ham", "sample")


#: For a test that reads Dovecot's files, or of something that no server has a part in.
dovecot_only = pytest.mark.parametrize("site", ["dovecot"], indirect=True)


def marked(raw, verdict="spam"):
    flag = "Yes" if verdict == "spam" else "No"
    status = f"X-Spam-Status: {flag}, score=0.500 required=0.900 verdict={verdict} chi2=0.500"
    return f"X-Spam-Flag: {flag.upper()}\r\n{status}\r\n".encode() + raw


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


class Site:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.config = {"data": str(folder / "data")}
        self.score = lambda _: None
        self.users = []
        self.database = Database.open(self.settings_with())
        self.context = WatchContext(
            self.database.settings, self.database, "test", lambda mail: self.score(mail)
        )
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for user in self.users:
            user.client.shutdown()
        self.context.close()

    def configure(self, **sections):
        """Change the settings, as SIGHUP does."""
        self.config |= sections
        self.settings = self.context.settings = self.database.settings = self.settings_with()
        for user in self.users:
            user.restart()

    def settings_with(self, **sections):
        return msgspec.convert(self.config | sections, Settings, dec_hook=lambda kind, text: kind(text))

    def feedback(self, **feedback):
        self.configure(feedback=feedback)

    def user(self, **table):
        self.users.append(User(self, next(self.server.unused), table))
        return self.users[-1]

    def lessons(self):
        return {lesson.digest: (lesson.label, lesson.source) for lesson in Ledger(self.database).lessons()}

    def lesson(self, raw):
        return self.lessons().get(digest(raw))

    def counts(self):
        return Counter(self.lessons().values())

    def held(self):
        """The number of moves that wait for review, by reason."""
        with self.database.read() as connection:
            return Counter(connection.scalars(select(opinions.c.reason).filter_by(state=State.HELD)))

    def acts(self, raw):
        return [(one.user, one.act) for one in actions.of_messages(self.context.history.store, [digest(raw)])]

    def warnings(self):
        return "\n".join(map(str, problems.warnings(self.database)))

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
        thread = threading.Thread(target=watch, args=(lambda: self.settings, stop, self.score))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


class User:
    def __init__(self, site, name, table):
        self.site, self.name, self.table = site, name, site.server.table(name, **table)
        self.client = site.server.client(name)
        self.restart()

    def restart(self):
        """The watcher forgets all that is not in the database."""
        site = self.site
        (table,) = site.settings_with(imap={"accounts": [self.table]}).imap.accounts
        (self.account,) = accounts_of(table)
        self.mailbox = Mailbox(site.context, self.account)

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
        return MailboxIndex.decode(watching.load(self.site.database, self.account.key)[1]).records

    def deliver(self, raw):
        self.site.server.deliver(self.name, raw)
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
        self.site.server.fill(self.name, folder, messages, flags, days_ago(days).timestamp())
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
        """Give folders a new UIDVALIDITY and new UIDs."""
        self.client.logout()
        self.site.server.renumber(self.name, folders)
        self.client = self.site.server.client(self.name)
        return self
