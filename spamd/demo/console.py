"""The demo of the console: four invented weeks, their mailboxes, and the real daemon over both."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from spamd.demo import imap
from spamd.demo.invention import Inventor
from spamd.demo.site import Site, configure, running, temporary_folder
from spamd.demo.weeks import Weeks
from spamd.store.database import Database
from spamd.store.history import actions
from spamd.store.history.database import History
from spamd.store.ledger import Ledger
from spamd.store.watching import account_states
from spamd.web.password import set_password

_SITE = """
site.domains = ["example.org", "example.com"]
listen.web = "inet:{address}"
# The watcher has not seen the weeks go by, so it must not take their mail for new samples.
feedback.first_sample = false
feedback.sampling = false
"""
_ACCOUNT = """
[[imap.accounts]]
host = "127.0.0.1"
port = {port}
tls = "none"
user = "{user}"
password_file = "imap-password"
"""


@contextmanager
def console() -> Iterator[tuple[Site, str, str]]:
    """Give the running site, and the console's address and password."""
    password, imap_password = secrets.token_hex(6), secrets.token_hex()
    inventor, address = Inventor(), f"127.0.0.1:{_free_port()}"
    mailboxes = {user: {name: imap.Folder() for name in imap.FOLDERS} for user in inventor.users}
    with temporary_folder() as folder, imap.serving(mailboxes, imap_password) as port:
        accounts = "".join(_ACCOUNT.format(port=port, user=user) for user in mailboxes)
        settings = configure(folder, _SITE.format(address=address) + accounts)
        set_password(settings, password)
        (folder / "imap-password").write_text(imap_password)
        with Database.open(settings) as database, History.open(settings) as history:
            (weeks := Weeks(database, history, inventor, mailboxes)).live()
            lessons = sum(Ledger(database).counts().values())
        with running(folder) as site:
            site.wait_until_learned(lessons)
            with Database.open(settings) as database, History.open(settings) as history:
                site.wait_until(lambda: all(one.last_pass for one in account_states(database)))
                actions.note(history, weeks.readings)
            yield site, f"http://{address}/", password


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
