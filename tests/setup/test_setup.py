"""`spamd setup` on real Postfix, Sendmail and Dovecot that know nothing of the filter yet."""

import os
import pty
import re
import subprocess
import tomllib

import pytest

from spamd.config.loading import Origin
from spamd.config.section import Address
from spamd.doctor import sendmail as sendmail_checks
from spamd.doctor.findings import Level
from spamd.errors import SpamdError
from spamd.imap.accounts import accounts_of
from spamd.setup import delivery
from spamd.setup.changes import Changes, File
from spamd.web import password
from tests import samples
from tests.end_to_end.stamps import verdict
from tests.servers.daemon import SPAMD, Daemon
from tests.servers.dovecot import POP3, Dovecot
from tests.servers.postfix import Postfix
from tests.servers.process import free_port, wait_until
from tests.servers.sendmail import Sendmail


def new_daemon(folder):
    daemon = Daemon(folder / "filter")
    listen = f'milter = "{daemon.milter}"\nmetrics = "inet:127.0.0.1:{daemon.metrics_port}"'
    daemon.config.write_text(f"# Ours.\n[listen]\n{listen}\n[dns]\nenabled = false\n")
    return daemon


def new_postfix(folder, monkeypatch, **options):
    postfix = Postfix(folder, **options)
    monkeypatch.setenv("PATH", str(postfix.root / "usr/sbin"), prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", postfix.environment["LD_LIBRARY_PATH"])
    return postfix


def new_dovecot(folder, pop3=False):
    dovecot = Dovecot(folder, users=["alice", "bob"], pop3=pop3)
    own = (
        "namespace inbox {\n  mailbox Spam {\n    special_use = \\Junk\n  }\n}\n!include_try conf.d/*.conf\n"
    )
    dovecot.config.write_text(dovecot._base("/", "maildir") + POP3.format(dovecot.pop3_port) * pop3 + own)
    for shipped in (*dovecot.home.glob("spam-to-junk.*"), dovecot.home / "spamd-milter.passwd"):
        shipped.unlink()
    return dovecot


def watched(daemon):
    return [account.user for account in accounts_of(Origin(daemon.config).load().imap.accounts[0])]


def files(*folders):
    paths = [path for folder in folders for path in (*folder.glob("*"), *folder.glob("conf.d/*"))]
    return {path: path.read_bytes() for path in paths if path.is_file() and not path.name.endswith("log")}


def test_it_shows_the_changes_applies_them_when_told_and_is_safe_to_run_twice(folder, monkeypatch):
    daemon, web = new_daemon(folder), f"inet:127.0.0.1:{free_port()}"
    with new_dovecot(folder) as dovecot:
        postfix = new_postfix(folder, monkeypatch, transport=f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}")
        with postfix:
            setup = ["setup", "--postfix", postfix.folder, "--dovecot", dovecot.home, "--web", web]
            before = files(postfix.folder, dovecot.home)
            shown = daemon.cli(*setup, "--password-stdin", stdin=b"a long password\n").stdout
            assert f"+smtpd_milters = {{ {daemon.milter}, default_action=accept" in shown
            assert files(postfix.folder, dovecot.home) == before
            secret = (daemon.folder / "imap.pw").read_text().strip()
            assert secret not in shown

            settings = Origin(daemon.config, {"data": str(daemon.data)}).load()
            assert (settings.site.domains, settings.listen.web) == (("example.org",), web)
            assert daemon.config.read_text().startswith("# Ours.\n")
            assert watched(daemon) == ["alice", "bob"]
            assert password.matches(password.stored_hash(settings), "a long password")

            with daemon.teach_samples():
                daemon.cli(*setup, "--apply")
                (copy,) = postfix.folder.glob("main.cf.before-*")
                assert copy.read_bytes() == before[postfix.folder / "main.cf"]
                postfix.stop()
                postfix.start()
                postfix.send(samples.spam(100), samples.ham(100))
                wait_until(lambda: dovecot.messages("alice", "INBOX") and not postfix.queued(), "delivery")
                assert list(map(verdict, dovecot.messages("alice", "Spam"))) == ["spam"]

                applied = files(postfix.folder, dovecot.home, daemon.folder)
                again = daemon.cli(*setup, "--apply").stdout
                assert files(postfix.folder, dovecot.home, daemon.folder) == applied
                assert "Checks failed: 0" in again
                assert Origin(daemon.config).load().feedback.spam_is_filed

                postfix.submit(samples.ham(101))
                wait_until(lambda: "work.example" in daemon.cli("history", "--outgoing").stdout, "its record")

            users = daemon.folder / "users.txt"
            users.write_text(users.read_text().replace("bob", "#Bob \r"))
            dovecot.add_users("carol")
            refresh = ["setup", "--users-only", "--dovecot", dovecot.home]
            wait_until(lambda: daemon.cli(*refresh).stdout, "Dovecot to list carol")
            assert watched(daemon) == ["alice", "carol"]


def test_postfix_hands_mail_to_dovecot_only_if_it_knows_everyone_and_pop3_users_keep_their_spam(
    folder, monkeypatch
):
    daemon, mailboxes = new_daemon(folder), folder / "mailboxes"
    mailboxes.write_text("".join(f"{name}@example.org mail/\n" for name in ("alice", "bob", "stranger")))
    with new_dovecot(folder, pop3=True) as dovecot:
        main = f"virtual_mailbox_maps = texthash:{mailboxes}\nrecipient_delimiter = +"
        postfix = new_postfix(folder, monkeypatch, main=main)
        postfix.configure()
        setup = ["setup", "--postfix", postfix.folder, "--dovecot", dovecot.home, "--no-web", "--apply"]
        assert "delivers mail by itself" in daemon.cli(*setup).stdout
        mailboxes.write_text(mailboxes.read_text().replace("stranger", "#"))
        assert "delivers mail by itself" not in daemon.cli(*setup).stdout
        assert not Origin(daemon.config).load().feedback.spam_is_filed
        assert dovecot.messages("alice", "Spam") == []  # Bob never uses IMAP. Only the watcher does, for him.
        postfix.start()
        try:
            with daemon.teach_samples():
                wait_until(lambda: daemon.cli("status", "--json").stdout.count('"watching"') == 2, "a pass")
                postfix.send(samples.spam(100), to=["alice+x@example.org", "bob@example.org"])
                wait_until(lambda: not postfix.queued(), "delivery")
        finally:
            postfix.stop()
        assert list(map(verdict, dovecot.messages("alice", "Spam") + dovecot.messages("bob"))) == ["spam"] * 2


def test_beside_rspamd_it_proposes_a_trial_and_asks_at_a_terminal(folder, monkeypatch):
    daemon, (ours, theirs) = new_daemon(folder), pty.openpty()
    (folder / "domains").write_text("# Hosted\nExample.NET ok\n")
    main = "smtpd_milters = inet:127.0.0.1:11332 inet:127.0.0.1:1\n"
    main += f"virtual_alias_domains = texthash:{folder}/domains"
    (postfix := new_postfix(folder, monkeypatch, main=main)).configure()
    os.write(ours, b"\nLast, First\nFirst Last, Other One\n\nn\ny\n")
    command = [*SPAMD, "--config", daemon.config, "--data", daemon.data, "setup"]
    command += ["--postfix", postfix.folder, "--dovecot", folder]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=120)
    os.close(ours), os.close(theirs)
    assert done.returncode == 0, done.stderr
    config = tomllib.loads(daemon.config.read_text())
    assert config["site"] == {
        "domains": ["example.org", "example.net"],
        "protected_names": ["First Last", "Other One"],
    }
    assert config["daemon"]["dry_run"]
    assert "web" not in config["listen"]
    order = rf"(?m)^smtpd_milters = inet:127.0.0.1:11332, {{ {daemon.milter},.*}}, inet:127.0.0.1:1$"
    assert re.search(order, (postfix.folder / "main.cf").read_text())


def test_a_site_that_already_marks_mail_is_not_put_on_trial(folder, monkeypatch):
    daemon = new_daemon(folder)
    (
        postfix := new_postfix(
            folder, monkeypatch, main=f"smtpd_milters = {daemon.milter} inet:127.0.0.1:11332"
        )
    ).configure()
    daemon.cli("setup", "--postfix", postfix.folder, "--dovecot", folder, "--no-web")
    assert not Origin(daemon.config).load().daemon.dry_run


def test_only_peoples_mail_goes_to_dovecot_which_would_refuse_roots(folder, monkeypatch):
    (postfix := new_postfix(folder, monkeypatch)).configure()
    (folder / "people").write_text(delivery.PEOPLE_TABLE)
    lines = "".join(f"u{uid}:x:{uid}:1000::/:/bin/sh\n" for uid in (0, 999, 1000, 59_999, 60_000, 65_534))
    command = ["postmap", "-c", postfix.folder, "-q", "-", f"regexp:{folder}/people"]
    found = subprocess.check_output(command, input=lines, text=True)
    assert re.findall(rf"(?m)^u(\d+):.*\t{delivery.TRANSPORT}$", found) == ["1000", "59999"]


def test_a_change_that_the_server_refuses_is_undone(tmp_path):
    (tmp_path / "old").write_bytes(b"caf\xe9\n")
    changes = Changes("It", [File(tmp_path / "old", "new"), File(tmp_path / "added", "new")], [["false"]])
    with pytest.raises(SpamdError, match="undone"):
        changes.apply()
    assert files(tmp_path) == {tmp_path / "old": b"caf\xe9\n"}


def test_it_connects_sendmail_and_the_doctor_reads_the_result(folder):
    daemon, sendmail = new_daemon(folder), Sendmail(folder)
    sendmail.configure()
    submit = sendmail.folder / "submit.mc"
    submit.write_text(re.sub(".*RELAY_MAILER_ARGS.*", "", submit.read_text()))

    server = sendmail.folder / "sendmail.mc"
    footer = "INPUT_MAIL_FILTER(`footer', `S=inet:1@127.0.0.1')dnl\n"
    server.write_text(re.sub("(?m)^MAILER", footer + "MAILER", server.read_text(), count=1))

    def findings(old="", new=""):
        built = subprocess.check_output(["m4", sendmail.folder / "sendmail.mc"], text=True)
        (sendmail.folder / "sendmail.cf").write_text(re.sub(old, new, built))
        return [
            (one.level, one.text) for one in sendmail_checks.check(Address(daemon.milter), 5, sendmail.folder)
        ]

    assert findings() == [(Level.FAILED, f"Sendmail does not use {daemon.milter}")]
    daemon.cli("setup", "--sendmail", sendmail.folder, "--dovecot", folder, "--no-web", "--apply")
    assert [level for level, _ in findings()] == [Level.OK]
    assert re.findall(r"INPUT_MAIL_FILTER\(`(.*?)'", server.read_text()) == ["spamd-milter", "footer"]
    assert "8825')dnl\nFEATURE(`msp'" in submit.read_text()
    for old, new, level, words in (
        (", T=C", ", F=T, T=C", Level.FAILED, "refuses all mail"),
        ("R:8s", "R:4s", Level.FAILED, "gives up after 4 s"),
        (", T=C.*", "", Level.WARNING, "300 s"),
        (r"(envfrom=.*){auth_authen}", r"\1", Level.FAILED, "logged in"),
        ("Name=ORIGINATING", "Name=Other", Level.WARNING, "cron"),
    ):
        ((found, text),) = findings(old, new)
        assert found is level
        assert words in text
