import shutil
import tempfile
import time
from pathlib import Path

import pytest

from spamd.imap import records
from tests.imap.site import Site, User
from tests.servers.cyrus import Cyrus
from tests.servers.dovecot import Dovecot, version

USERS = [f"user{number}" for number in range(900)]
# What RFC 3501 alone gives: no LIST-STATUS, CONDSTORE, SPECIAL-USE, NAMESPACE, UNSELECT, NOTIFY or IDLE.
BARE = "imap_capability = IMAP4rev1 MOVE UIDPLUS\npop3_no_flag_updates = no"
PUBLIC = """
namespace public {
  type = public
  prefix = Public/
  separator = /
  %s
}
"""
PUBLIC_PATH = {"2.3": "location = maildir:%h/../public", "2.4": "mail_path = %{home}/../public"}


def server(**options):
    """One Dovecot serves many tests, each with users of its own."""
    home = Path(tempfile.mkdtemp(prefix="spamd-test-"))
    home.chmod(0o755)
    with Dovecot(home, [*USERS, "pop3-user"], **options) as dovecot:
        dovecot.unused = iter(USERS[4:])  # The first few stay untouched, for tests that only log in.
        yield dovecot
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(scope="session")
def dovecot():
    yield from server(tls=True, pop3=True, extra=PUBLIC % PUBLIC_PATH[version()])


@pytest.fixture(scope="session")
def bare_dovecot():
    """It also has no Sieve rule, and separates levels with a dot."""
    yield from server(rule=False, separator=".", pop3=True, extra=BARE)


@pytest.fixture(scope="session")
def cyrus():
    with tempfile.TemporaryDirectory(prefix="spamd-test-") as home:
        Path(home).chmod(0o755)
        with Cyrus(home) as cyrus:
            cyrus.unused = map(cyrus.add_user, USERS)
            yield cyrus


@pytest.fixture(params=["dovecot", "cyrus"])
def site(request, tmp_path):
    with Site(request.getfixturevalue(request.param), tmp_path) as site:
        yield site


@pytest.fixture(params=["dovecot", "bare_dovecot", "cyrus"])
def any_site(request, tmp_path):
    with Site(request.getfixturevalue(request.param), tmp_path) as site:
        yield site


@pytest.fixture
def alice(site) -> User:
    """A user whose empty mailbox the watcher has seen."""
    return site.user().sync()


@pytest.fixture
def later(monkeypatch):
    """Move the watcher's clock on by some days."""
    clock = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: clock() + days * records.DAY)
