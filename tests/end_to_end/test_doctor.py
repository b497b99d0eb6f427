"""`spamd doctor` against a real daemon, Postfix and Dovecot, each set up right and then wrong."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from spamd.config.section import Address
from spamd.doctor import postfix as postfix_checks
from spamd.doctor.findings import Level
from tests import samples
from tests.end_to_end.stamps import verdict, verdict_headers
from tests.servers.daemon import NO_DNS, Daemon
from tests.servers.dovecot import Dovecot
from tests.servers.postfix import Postfix

MILTER = Address("inet:127.0.0.1:8894")
SAFE = "default_action=accept, connect_timeout=2s, command_timeout=5s"


@pytest.fixture
def postfix(folder, monkeypatch):
    """Not yet configured. Its `postconf` is the one that the doctor finds."""
    postfix = Postfix(folder, MILTER)
    monkeypatch.setenv("PATH", str(postfix.root / "usr/sbin"), prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", postfix.environment["LD_LIBRARY_PATH"])
    return postfix


def doctor(daemon, postfix):
    """Return the report's failures by topic, each with its fix, and the whole report."""
    options = ("--milter", daemon.milter, "--postfix", postfix.folder)
    done = daemon.cli("doctor", *options, check=False, env=os.environ | NO_DNS)
    failures = dict(re.findall(r"(?m)^FAILED +(\w+) +(.*(?:\n +Fix: .*)?)", done.stdout))
    assert (done.returncode, done.stderr) == (1 if failures else 0, "")
    return failures, done.stdout


def findings(postfix, milter=MILTER, deadline=5):
    return list(postfix_checks.check(Address(milter), deadline, postfix.folder))


def test_a_sound_site_passes_and_learns_nothing(folder, trained, postfix):
    postfix.milter = postfix.chroot_socket
    with Dovecot(folder) as dovecot, postfix:
        dovecot.password_file.chmod(0o600)
        with trained(folder, dovecot.account("alice"), milter=postfix.milter) as daemon:
            failures, report = doctor(daemon, postfix)
            assert json.loads(daemon.cli("status", "--json").stdout)["lessons"] == {"spam": 40, "ham": 40}
    assert failures == {}
    topics = {"config", "store", "model", "sockets", "milter", "postfix", "dns", "imap"}
    assert set(re.findall(r"(?m)^ok +(\w+)", report)) == topics
    assert "Junk" in report
    assert "Warnings: 0" in report


def test_a_site_with_nothing_set_up_is_told_each_step(folder, postfix):
    postfix.milter = None
    postfix.configure()
    daemon = Daemon(folder)
    failures, _ = doctor(daemon, postfix)
    assert failures.keys() == {"store", "model", "sockets", "milter", "postfix"}
    assert all("Fix: " in failure for failure in failures.values())
    assert "spamd learn" in failures["model"]
    assert not daemon.data.exists()


def test_a_daemon_that_serves_other_data_is_found_out(folder, trained, postfix):
    with Daemon(folder / "other") as other:
        postfix.milter = other.milter
        postfix.configure()
        failures, _ = doctor(trained(folder, milter=other.milter), postfix)
    assert failures.keys() == {"milter"}
    assert "untrained" in failures["milter"]


def test_a_damaged_store_and_a_wrong_password_are_reported_with_the_rest(folder, trained, postfix):
    with Dovecot(folder) as dovecot:
        dovecot.password_file.write_text("not-her-password\n")
        daemon = trained(folder, dovecot.account("alice"))
        (daemon.data / "spamd.db").write_bytes(b"rubbish" * 1000)
        postfix.milter = daemon.milter
        postfix.configure()
        with daemon:
            failures, report = doctor(daemon, postfix)
    assert failures.keys() == {"store", "milter", "imap"}
    assert "spamd restore" in failures["store"]
    assert "without scoring" in failures["milter"]
    assert "alice" in failures["imap"]
    assert "chmod o-r" in report
    assert "not-her-password" not in report


def test_root_is_told_of_a_password_that_the_filters_user_cannot_read(folder, postfix):
    with Dovecot(folder) as dovecot:
        dovecot.password_file.chmod(0o600)
        daemon = Daemon(folder, dovecot.account("alice"))
        daemon.data.mkdir()
        shutil.chown(daemon.data, "nobody")
        postfix.configure()
        assert "chown" in doctor(daemon, postfix)[0]["config"]


@pytest.mark.parametrize("config", ["[daemon]\ndry_run = true", "[thresholds]\nreject = 0.9999"])
def test_a_dry_run_and_rejecting_are_no_failures(folder, trained, postfix, config):
    with trained(folder, config) as daemon:
        postfix.milter = daemon.milter
        postfix.configure()
        assert doctor(daemon, postfix)[0] == {}


def test_the_line_that_it_proposes_works(folder, trained, postfix):
    postfix.milter = None
    postfix.configure()
    with trained(folder, milter=postfix.chroot_socket) as daemon:
        (finding,) = findings(postfix, daemon.milter)
        postfix.write(
            "main.cf",
            f"{(postfix.folder / 'main.cf').read_text()}smtpd_milters = {finding.fix.split('`')[1]}\n",
        )
        assert [finding.level for finding in findings(postfix, daemon.milter)] == [Level.OK]
        postfix.start()
        try:
            assert verdict(postfix.relay(samples.spam(100))) == "spam"
        finally:
            postfix.stop()


@pytest.mark.parametrize(
    "spoil", [lambda path: shutil.chown(path, group="root"), lambda path: path.parent.chmod(0o700)]
)
def test_it_agrees_with_postfix_on_a_socket_that_is_closed_to_it(folder, trained, postfix, spoil):
    postfix.milter = postfix.chroot_socket
    with trained(folder, milter=postfix.milter) as daemon, postfix:
        spoil(Path(daemon.milter.path))
        assert verdict_headers(postfix.relay(samples.spam(100))) == []
        (finding,) = findings(postfix, daemon.milter)
        assert finding.level is Level.FAILED
        daemon.stop()
        subprocess.run(finding.fix.split("`")[1], shell=True, check=True)
        daemon.start()
        assert verdict(postfix.relay(samples.spam(100))) == "spam"


def test_a_postfix_that_is_installed_but_not_set_up_is_only_a_warning(postfix, monkeypatch):
    monkeypatch.setenv("MAIL_CONFIG", str(postfix.folder))
    assert [finding.level for finding in postfix_checks.check(MILTER, 5, None)] == [Level.WARNING]
    postfix.configure()
    assert [finding.level for finding in postfix_checks.check(MILTER, 5, None)] == [Level.OK]


def test_a_socket_outside_the_chroot_fails(folder, postfix):
    postfix.milter = f"unix:{folder}/milter.sock"
    postfix.configure()
    (finding,) = findings(postfix, postfix.milter)
    assert finding.level is Level.FAILED
    assert "chroot" in finding.text


@pytest.mark.parametrize(
    ("main", "smtpd", "level", "advice"),
    [
        ("", "", Level.OK, ""),
        (
            f"smtpd_milters = inet:localhost:8891,\n  {{inet:localhost:8894 {SAFE} content_timeout = 9}}",
            "",
            Level.OK,
            "",
        ),
        (f"smtpd_milters = {{ {MILTER}, {SAFE} }}", "", Level.WARNING, "content_timeout=15s"),
        (
            f"smtpd_milters = {{ {MILTER}, {SAFE}, content_timeout=5s }}",
            "",
            Level.FAILED,
            "content_timeout=15s",
        ),
        (f"smtpd_milters = {MILTER}", "", Level.FAILED, "default_action=accept"),
        ("smtpd_milters = inet:127.0.0.1:8891", "", Level.FAILED, str(MILTER)),
        ("milter_mail_macros = i", "", Level.FAILED, "{auth_authen}"),
        ("", "-o smtpd_milters=", Level.FAILED, "master.cf"),
        ("", "-o receive_override_options=no_milters", Level.FAILED, "master.cf"),
        ("this is no setting", "", Level.FAILED, "mend"),
    ],
)
def test_postfix_settings(postfix, main, smtpd, level, advice):
    postfix.main, postfix.smtpd = main, smtpd
    postfix.configure()
    first = findings(postfix)[0]
    assert first.level is level
    assert advice in first.fix


def test_a_service_that_takes_mail_back_needs_no_filter_but_port_25_does(postfix):
    services = (
        "127.0.0.1:10025 inet n - y - - smtpd -o smtpd_milters=\nsmtp inet n - y - - smtpd -o smtpd_milters="
    )
    postfix.master = services
    postfix.configure()
    assert [finding.text.split()[0] for finding in findings(postfix) if finding.fix] == ["smtp/inet"]
