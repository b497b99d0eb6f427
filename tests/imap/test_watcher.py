"""The running watcher: IDLE, many accounts, failures, reloads and several hosts."""

import imaplib
import socket
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from spamd.errors import SpamdError
from spamd.imap import account_list, polling, watcher
from spamd.imap.mailbox import Mailbox
from spamd.store import watching
from spamd.store.ledger import Ledger
from tests.imap.site import HAM, SPAM, SPAM_SAMPLE, Site, dovecot_only, marked
from tests.samples import ham, spam
from tests.servers.cyrus import Cyrus
from tests.servers.daemon import Daemon
from tests.servers.dovecot import PASSWORD, Dovecot
from tests.servers.process import wait_until

NEVER = 1000


@pytest.fixture
def commands(monkeypatch):
    """The IMAP commands that this process sends."""
    sent, send = [], imaplib.IMAP4._command

    def spy(self, name, *arguments):
        sent.append(name)
        return send(self, name, *arguments)

    monkeypatch.setattr(imaplib.IMAP4, "_command", spy)
    return sent


def learns(site, raw, lesson):
    wait_until(lambda: site.lesson(raw) == lesson, f"the lesson {lesson}")


def test_under_idle_moves_are_learned_with_no_timer(site, monkeypatch, commands):
    junk = "Junk" if isinstance(site.server, Cyrus) else "Spam"  # Without NOTIFY, one folder is seen.
    monkeypatch.setattr(polling, "_FOLLOW_UP", NEVER)
    alice = site.user().create("Spam").deliver(marked(ham())).deliver(spam(1))
    with site.watching(alice.table, interval=NEVER):
        wait_until(lambda: "IDLE" in commands)
        alice.move("INBOX", junk)
        learns(site, spam(1), SPAM)
        alice.move("Junk", "INBOX", ham())
        learns(site, ham(), HAM)


@dovecot_only  # It needs NOTIFY.
def test_a_shared_report_folder_is_noticed_with_no_timer(site, monkeypatch, commands):
    monkeypatch.setattr(polling, "_FOLLOW_UP", NEVER)
    alice = site.user().create("Public/Desk").deliver(spam())
    desk = site.user(spam_reports=["Public/Desk"])
    with site.watching(desk.table, interval=NEVER):
        wait_until(lambda: "IDLE" in commands)
        alice.move("INBOX", "Public/Desk")
        learns(site, spam(), SPAM)


@dovecot_only
def test_a_server_that_keeps_ending_idle_is_asked_ever_less_often(site, monkeypatch):
    passes = []
    monkeypatch.setattr(Mailbox, "wait", lambda *_: passes.append(time.monotonic()))
    with site.watching(site.user().table):
        wait_until(lambda: len(passes) > 6)
    assert passes[6] - passes[5] > 0.5


def test_a_server_with_no_idle_is_polled(bare_dovecot, tmp_path):
    with Site(bare_dovecot, tmp_path) as site:
        alice = site.user().deliver(spam())
        with site.watching(alice.table, interval=0.2):
            site.wait_for("watching", alice.name)
            alice.move("INBOX", "Junk")
            learns(site, spam(), SPAM)


def test_an_unchanged_account_costs_four_commands_and_no_database(site, commands, monkeypatch):
    alice = site.user().create("A", "B", "C").fill("INBOX", map(ham, range(100))).sync()
    monkeypatch.setattr(watching, "load", None)
    commands.clear()
    alice.sync()
    assert [name for name in commands if name != "CAPABILITY"] == [
        "AUTHENTICATE",
        "NAMESPACE",
        "LIST",
        "LOGOUT",
    ]


def test_a_list_of_users_takes_turns_on_few_connections_and_is_read_again(site, tmp_path, monkeypatch):
    monkeypatch.setattr(account_list, "FILE_SECONDS", 0.1)
    now, most, connect = [], [], polling.connect

    @contextmanager
    def counting(*arguments):
        now.append(None)
        most.append(len(now))
        try:
            with connect(*arguments) as session:
                yield session
        finally:
            now.pop()

    monkeypatch.setattr(polling, "connect", counting)
    users, file = [site.user() for _ in range(12)], tmp_path / "users"
    names = [user.name for user in users]
    file.write_text("\n".join(names[:-1]))
    with site.watching(site.server.table(users_file=str(file)), connections=3, interval=0.5):
        site.wait_for("watching", *names[:-1])
        users[5].append("Junk", spam(5))
        users[-1].append("Junk", spam(11))
        learns(site, spam(5), SPAM_SAMPLE)
        assert not site.lesson(spam(11))
        file.write_text("\n".join(names[1:]))
        learns(site, spam(11), SPAM_SAMPLE)
        wait_until(lambda: site.states().keys() == set(names[1:]), "the first user to go")
        file.unlink()
        states = site.wait_for("failing", "(list of users)")
        assert "users_file" in states["(list of users)"].error
        assert states[names[1]].state == "watching"
    assert max(most) <= 3


@dovecot_only
def test_a_bad_password_and_a_hung_server_hold_up_no_other_and_back_off(site, tmp_path, monkeypatch):
    monkeypatch.setattr(polling, "_BACK_OFF_FROM_LOGIN", (NEVER, NEVER))
    alice, bob = site.user().deliver(spam()), site.user(password_file=str(tmp_path / "wrong"))
    (tmp_path / "wrong").write_text("not-the-password")
    with socket.create_server(("127.0.0.1", 0)) as hung:
        silent = [alice.table | {"port": hung.getsockname()[1], "user": f"silent{n}"} for n in range(4)]
        with site.watching(*silent, bob.table, alice.table, connections=2, timeout=600):
            site.wait_for("watching", alice.name)
            alice.move("INBOX", "Junk")
            learns(site, spam(), SPAM)
            assert "login refused" in site.wait_for("failing", bob.name)[bob.name].error
        assert site.server.log().count(f"user=<{bob.name}>, method=PLAIN") <= 2
        with site.watching(silent[0], timeout=0.2):
            assert "silent for 0.2 s" in site.wait_for("failing", "silent0")["silent0"].error


def test_it_reconnects_and_catches_up_after_the_server_dies(folder):
    with Dovecot(folder) as dovecot, Site(dovecot, folder) as site, site.watching(dovecot.table("alice")):
        dovecot.deliver("alice", spam())
        key = watching.Key("alice", f"127.0.0.1:{dovecot.port}")
        wait_until(lambda: len(watching.load(site.database, key)[1]) > 1, "a record of the message")
        dovecot.stop()
        site.wait_for("failing", "alice")
        dovecot.start()
        dovecot.move("alice", "INBOX", "Junk")
        learns(site, spam(), SPAM)
        assert site.wait_for("watching", "alice")["alice"].error is None


@dovecot_only
def test_a_move_during_a_database_outage_is_learned_once_afterwards(site, monkeypatch):
    def down(*_):
        raise SpamdError("the database is down")

    alice = site.user().deliver(spam())
    with site.watching(alice.table), capture_logs() as events:
        site.wait_for("watching", alice.name)
        with monkeypatch.context() as patch:
            patch.setattr(type(site.database), "_connection", down)
            alice.move("INBOX", "Junk")
            wait_until(lambda: any(event.get("user") == alice.name for event in events), "the failure")
        learns(site, spam(), SPAM)
    assert Ledger(site.database).head().position == 1


@dovecot_only
def test_new_settings_bring_new_accounts_and_a_new_policy(site):
    site.feedback(policy="noham-toe")
    alice, bob = site.user(), site.user().deliver(marked(ham()))
    with site.watching(alice.table):
        site.wait_for("watching", alice.name)
        site.configure(feedback={}, imap={"accounts": [bob.table]})
        assert site.wait_for("watching", bob.name).keys() == {bob.name}
        bob.move("Junk", "INBOX")
        learns(site, ham(), HAM)
    assert site.states()[bob.name].state == "stopped"


@dovecot_only
def test_another_host_takes_over_only_when_the_holder_has_died(site, monkeypatch):
    monkeypatch.setattr(watcher, "_RENEW_SECONDS", 0.1)
    monkeypatch.setattr(watching, "LEASE", timedelta(hours=1))
    alice, bob = site.user().deliver(spam()).sync().move("INBOX", "Junk"), site.user()
    with site.watching(alice.table, bob.table):
        site.wait_for("watching", bob.name)
        assert not site.lessons()
        with monkeypatch.context() as patch:
            patch.setattr(watching, "LEASE", timedelta(0))
            watching.claim(site.database, "test", {alice.account.key: watching.Health()})
        learns(site, spam(), SPAM)
    assert Ledger(site.database).head().position == 1


@dovecot_only
def test_with_no_accounts_it_waits_for_the_stop(site):
    threads = threading.active_count()
    with site.watching():
        wait_until(lambda: threading.active_count() <= threads + 1, "its daily jobs to end")
    assert not site.states()


@dovecot_only
def test_the_daemon_starts_trained_survives_a_kill_and_logs_no_secret(site, folder):
    alice = site.user().fill("Junk", map(spam, range(40))).fill("INBOX", map(ham, range(40)), "S", days=9)
    config = '[daemon]\nlog_level = "debug"\n' + site.server.account(alice.name)

    def lessons(label, source):
        return daemon.metric("spamd_lessons_total", label=label, source=source)

    with Daemon(folder, config) as daemon:
        wait_until(lambda: daemon.metric("spamd_model_ready"), "a trained model")
        alice.append("INBOX", spam(50), ham(50), flags=[r"\Seen"], days=9)
        wait_until(lambda: lessons("ham", "sample") > 40, "the next sample")
        assert (lessons("spam", "sample"), lessons("ham", "sample")) == (40, 41)
        (child,) = daemon.children("watcher")
        child.kill()
        alice.move("INBOX", "Junk", spam(50))
        wait_until(lambda: lessons("spam", "move") == 1, "the report")
    assert not [word for word in (PASSWORD, "casino", "agenda") if word in daemon.log.read_text()]
