"""Real Exim's `spam` condition, set up by the files in deploy/exim."""

import json
import signal
import smtplib

import pytest

from spamd.config.section import Address
from tests import samples
from tests.end_to_end.stamps import verdict, verdict_headers
from tests.servers.exim import Exim
from tests.servers.mta import LOGIN, SENDER
from tests.servers.process import free_port, wait_until
from tests.servers.valve import MARK, Valve

FORGED = b"X-Spam-Flag: NO\r\nX-Spam-Status: No, forged\r\n"


def found(daemon, *conditions):
    return json.loads(daemon.cli("history", "--json", *conditions).stdout)


def spamc_daemon(trained, folder):
    address = Address(f"inet:127.0.0.1:{free_port()}")
    return trained(folder / "daemon", options=("--spamc", address, "--workers", "1")), address


@pytest.fixture(scope="module")
def running(trained, module_folder):
    daemon, address = spamc_daemon(trained, module_folder)
    with daemon, Exim(module_folder, address) as exim:
        yield exim, daemon


@pytest.fixture
def site(running):
    yield running
    running[1].reload("")


def test_mail_gets_the_same_headers_as_from_the_milter_and_loses_forged_ones(site):
    exim, _ = site
    assert verdict(exim.relay(FORGED + samples.spam(100))) == "spam"
    message = exim.relay(samples.ham(100) + b"a large body\r\n" * 200_000)
    assert verdict(message) in ("ham", "unsure")
    assert message.count(b"a large body\n") == 200_000


def test_mail_from_the_sites_own_users_is_left_alone(site):
    exim, daemon = site
    assert verdict_headers(exim.relay(samples.spam(100), login=True)) == []
    (record,) = wait_until(lambda: found(daemon, "--outgoing"), "its record")
    assert (record["login"], record["verdict"], record["to"]) == (LOGIN[0], "spam", ["alice@example.org"])
    exim.submit(samples.spam(100))
    assert verdict_headers(*exim.delivered()) == []


def test_a_hijacked_login_is_deferred_if_that_is_set(site):
    exim, daemon = site
    daemon.reload("[outgoing]\ndefer = true")

    def refusal():
        try:
            exim.relay(samples.spam(101), login=True)
        except smtplib.SMTPDataError as error:
            return error.smtp_code

    assert wait_until(refusal, "the login to look hijacked") == 451
    assert verdict(exim.relay(samples.spam(100))) == "spam"


def test_a_users_own_entry_applies_and_a_sender_cannot_name_another_recipient(site):
    exim, daemon = site
    daemon.cli("block", "work.example", "--for", "carol@example.org")
    forged = b"X-Envelope-To: dave@example.org\r\n" + samples.ham(100)
    wait_until(lambda: verdict(exim.relay(forged, to="carol@example.org")) == "spam", "the entry")
    exim.send(samples.ham(100), to=["bob@example.org", "eve@example.org"])
    assert "spam" not in map(verdict, exim.delivered(2))
    (record,) = wait_until(lambda: found(daemon, "--to", "eve@example.org"), "its record")
    assert (record["to"], record["mail_from"]) == (["bob@example.org", "eve@example.org"], SENDER)
    assert not found(daemon, "--to", "dave@example.org")


def test_spam_is_rejected_only_if_that_is_set_and_never_for_the_postmaster(site):
    exim, daemon = site
    daemon.reload("[thresholds]\nspam = 0.6\nreject = 0.6")
    with pytest.raises(smtplib.SMTPDataError, match=r"550.*rejected as spam"):
        exim.send(samples.spam(100))
    assert verdict(exim.relay(samples.spam(100), to="Postmaster@example.org")) == "spam"


def test_a_dry_run_changes_nothing(site):
    exim, daemon = site
    daemon.reload("[daemon]\ndry_run = true")
    assert [value for _, value in verdict_headers(exim.relay(FORGED + samples.spam(100)))] == [
        "NO",
        "No, forged",
    ]


def test_mail_is_delivered_while_the_filter_is_killed_in_mid_message_frozen_or_down(trained, folder):
    daemon, address = spamc_daemon(trained, folder)
    with daemon, Valve(address.port) as valve, Exim(folder, Address(f"inet:{valve.port}"), tmo="2s") as exim:
        with exim.connect() as client:
            client.mail("s@example.net"), client.rcpt("alice@example.org"), client.docmd("DATA")
            client.send(samples.ham(100) + MARK + b"\r\n.\r\n")
            assert valve.shut.wait(60)
            daemon.children("spamc")[0].kill()
            assert client.getreply()[0] == 250
        assert verdict_headers(*exim.delivered()) == []
        daemon.stop()
        daemon.start()
        daemon.children("spamc")[0].suspend()
        assert verdict_headers(exim.relay(FORGED + samples.ham(101))) == []
        daemon.stop(signal.SIGKILL)
        assert verdict_headers(exim.relay(FORGED + samples.ham(102))) == []
