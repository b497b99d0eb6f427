"""The daemon's proxy between real Postfix and real Dovecot, set up by the files in deploy/proxy."""

import contextlib
import re
import signal
import smtplib
import subprocess

import pytest

from tests import samples
from tests.daemon.traffic import recorded
from tests.end_to_end.stamps import verdict, verdict_headers
from tests.servers.dovecot import Dovecot, version
from tests.servers.mta import LOGIN, RECIPIENT, shipped
from tests.servers.postfix import Postfix
from tests.servers.process import free_port, wait_until
from tests.servers.valve import MARK, Valve

AWKWARD = b".\r\n..\r\n.dot\r\n" + b"\xc3\xa9" * 3000 + b"\r\nend\r\n"


def proxy(make, folder, next_hop, config=""):
    port = free_port()
    options = ("--smtp", f"inet:127.0.0.1:{port}", "--next-hop", next_hop, "--workers", "1")
    daemon = make(folder / "daemon", config, options=options)
    daemon.smtp_port = port
    return daemon


@contextlib.contextmanager
def filtered_postfix(make, folder, way, config="", main=""):
    """Yield Postfix, whose port is the shipped `smtp` service, and the daemon."""
    port, back = free_port(), free_port()
    daemon = proxy(make, folder, f"smtp://127.0.0.1:{back}", config)
    master = shipped(f"proxy/{way}.master.cf", {"\nsmtp inet": f"\n127.0.0.1:{port} inet"})
    for old, new in {"10024": daemon.smtp_port, "10025": back, "helo_timeout=10s": "helo_timeout=3s"}.items():
        master, main = master.replace(old, str(new)), main.replace(old, str(new))
    with daemon, Postfix(folder, main=main, master=master) as postfix:
        wait_until(lambda: "daemon started" in postfix.log, "all of its ports")
        postfix.port = port
        yield postfix, daemon


@pytest.fixture(scope="module", params=["after-queue", "before-queue"])
def site(request, trained, module_folder):
    config = "[thresholds]\nspam = 0.6\nreject = 0.6\n" if request.param == "after-queue" else ""
    main = "message_size_limit = 100000\nheader_checks = regexp:{{/^Subject:/ PREPEND X-Checked: yes}}"
    main += "\nsmtpd_sasl_authenticated_header = yes"
    folder = module_folder / request.param
    folder.mkdir()
    with filtered_postfix(trained, folder, request.param, config, main) as pair:
        yield *pair, request.param


def test_spam_and_ham_are_tagged_and_nothing_is_rejected_after_the_queue(site):
    postfix, daemon, _ = site
    assert verdict(postfix.relay(b"X-Spam-Flag: NO\r\n" + samples.spam(100))) == "spam"
    assert verdict(postfix.relay(samples.ham(100), sender="")) == "ham"
    assert not daemon.metric("spamd_rejects_total")


def test_a_user_who_logged_in_sends_outgoing_mail_and_no_stranger_can_pass_for_one(site):
    postfix, daemon, _ = site
    assert b"X-Spam" not in postfix.relay(samples.spam(101), login=True)
    (sent,) = wait_until(lambda: [one for one in recorded(daemon.data) if one.outgoing], "the record")
    assert (sent.login.partition("@")[0], sent.subject) == (LOGIN[0], "")
    forged = b"Received: from client (localhost [127.0.0.1]) by mx.example.org with ESMTPSA id 1\r\n"
    assert verdict(postfix.relay(forged + samples.spam(102))) == "spam"


def test_the_sites_header_checks_still_run_once(site):
    assert site[0].relay(samples.ham()).count(b"X-Checked: yes") == 1


def test_the_body_arrives_as_it_was_sent(site):
    assert site[0].relay(samples.ham() + AWKWARD).endswith(b"\n" + AWKWARD.replace(b"\r", b""))


def test_international_addresses_dsn_and_the_real_client_get_through(site):
    postfix = site[0]
    with postfix.connect() as client:
        options = ["SMTPUTF8", "ENVID=MixedCase"], ["NOTIFY=SUCCESS", "ORCPT=rfc822;Zoe@old.example"]
        client.sendmail("jörg@example.org", "zoë@example.org", samples.ham(), *options)
    message, notice = sorted(postfix.delivered(2), key=len)
    assert "Delivered-To: zoë@example.org".encode() in message
    assert verdict(message) == "ham"
    assert b"Original-Envelope-Id: MixedCase" in notice
    assert b"Original-Recipient: rfc822;Zoe@old.example" in notice
    assert "orig_client=" in postfix.log or site[2] == "before-queue"


def test_our_headers_do_not_push_mail_over_the_size_limit(site):
    postfix = site[0]
    for lines in range(1000, 900, -1):
        with contextlib.suppress(smtplib.SMTPSenderRefused, smtplib.SMTPDataError):
            postfix.send(samples.ham() + (b"x" * 98 + b"\r\n") * lines)
            break
    assert verdict(*postfix.delivered())
    assert lines < 1000


def test_mail_from_the_sendmail_command_is_untouched_even_if_it_is_sent_to_the_filter(trained, folder):
    everything = "content_filter = spamd-milter:[127.0.0.1]:10024"
    with filtered_postfix(trained, folder, "after-queue", main=everything) as (postfix, daemon):
        postfix.submit(samples.spam(100))
        assert verdict_headers(*postfix.delivered()) == []
        wait_until(lambda: f"relay=127.0.0.1[127.0.0.1]:{daemon.smtp_port}" in postfix.log)
        assert verdict(postfix.relay(samples.spam(100))) == "spam"
        assert daemon.events("verdict")[0]["queue_id"] in postfix.log


def test_before_the_queue_spam_can_be_rejected_and_an_outage_is_temporary(trained, folder):
    config = "[thresholds]\nspam = 0.6\nreject = 0.6\n[smtp]\nbefore_queue = true\n"
    with filtered_postfix(trained, folder, "before-queue", config) as (postfix, daemon):
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*rejected as spam"):
            postfix.send(samples.spam(100))
        daemon.stop(signal.SIGKILL)
        with pytest.raises(smtplib.SMTPDataError, match="451"):
            postfix.send(samples.ham(100))
        assert postfix.delivered(0) == []


def test_after_the_queue_mail_goes_round_a_filter_that_is_frozen_or_down(trained, folder):
    with filtered_postfix(trained, folder, "after-queue") as (postfix, daemon):
        daemon.reload("[daemon]\ndeadline = 0.5")
        daemon.process.send_signal(signal.SIGSTOP)  # Or it would replace what we freeze.
        daemon.children("worker")[0].suspend()
        assert verdict(postfix.relay(samples.ham(100))) == "unscored"
        daemon.children("smtp")[0].suspend()
        assert verdict_headers(postfix.relay(samples.ham(101))) == []
        daemon.stop(signal.SIGKILL)
        assert verdict_headers(postfix.relay(samples.ham(102))) == []


def retry_until_empty(postfix):
    def is_empty():
        if any(path.is_file() for path in postfix.spool.glob("deferred/*/*")):
            subprocess.run(["postqueue", "-f"], env=postfix.environment, check=True)
        return not postfix.queued()

    wait_until(is_empty, "an empty queue")


@contextlib.contextmanager
def chain(make, folder, stop_at=None):
    """Yield Postfix, the proxy and Dovecot, and a valve on the way "in" to the proxy or "out" of it."""
    with Dovecot(folder, users=["alice", "bob"]) as dovecot, Valve(dovecot.lmtp_port) as valve:
        out = valve.port if stop_at == "out" else dovecot.lmtp_port
        daemon = proxy(make, folder, f"lmtp://127.0.0.1:{out}")
        port = daemon.smtp_port
        if stop_at == "in":
            valve.target_port, port = port, valve.port
        main = shipped("proxy/lmtp.main.cf", {":24\n": f":{dovecot.lmtp_port}\n", ":10024": f":{port}"})
        with daemon, Postfix(folder, main=main) as postfix:
            yield postfix, daemon, dovecot, valve


def test_dovecot_files_spam_for_each_recipient_and_refuses_the_unknown(trained, folder):
    with chain(trained, folder) as (postfix, _, dovecot, _):
        postfix.send(samples.spam(100), to=[RECIPIENT, "nobody@example.org", "bob@example.org"], sender="")
        postfix.delivered(0)
        for user in ("alice", "bob"):
            assert verdict(*dovecot.messages(user, "Junk")) == "spam"
        wait_until(lambda: re.search("to=<nobody@.*status=bounced.*User doesn't exist", postfix.log))


@pytest.mark.parametrize(
    ("stop_at", "party"),
    [("in", "postfix"), ("in", "daemon"), ("out", "postfix"), ("out", "proxy"), ("out", "dovecot")],
)
def test_killing_any_party_in_mid_message_loses_and_doubles_nothing(stop_at, party, trained, folder):
    with chain(trained, folder, stop_at) as (postfix, daemon, dovecot, valve):
        postfix.send(samples.ham(100) + MARK + b"\r\nthe end\r\n", to=[RECIPIENT, "bob@example.org"])
        assert valve.shut.wait(60)
        if party == "proxy":
            daemon.children("smtp")[0].kill()
        elif party == "daemon":
            daemon.stop(signal.SIGKILL)
        else:
            server = postfix if party == "postfix" else dovecot
            server.stop()
            server.start()
        retry_until_empty(postfix)
        for user in ("alice", "bob"):
            (message,) = dovecot.messages(user)
            assert message.endswith(b"the end\r\n")


def test_an_smtp_client_before_dovecot_settles_recipients_whose_results_differ(trained, folder):
    quota, limit = {
        "2.3": ("plugin {\n  quota = maildir:Quota\n}\n", "quota_rule=*:bytes=100"),
        "2.4": ("quota user {\n  storage_grace = 0\n}\n", "quota_storage_size=100B"),
    }[version()]
    with Dovecot(folder, extra="protocol lmtp {\n  mail_plugins = quota\n}\n" + quota) as dovecot:
        with (dovecot.home / "passwd").open("a") as users:
            users.write(f"full:{{PLAIN}}x::::::userdb_{limit}\n")
        daemon = proxy(trained, folder, f"lmtp://127.0.0.1:{dovecot.lmtp_port}")
        transport = f"smtp:[127.0.0.1]:{daemon.smtp_port}"
        with daemon, Postfix(folder, transport=transport) as postfix:
            postfix.send(samples.ham(100), to=[RECIPIENT, "full@example.org"], sender="")
            retry_until_empty(postfix)
            wait_until(lambda: re.search("to=<alice@.*status=sent", postfix.log))
            wait_until(lambda: re.search("to=<full@.*status=bounced.*Quota exceeded", postfix.log))
        assert len(dovecot.messages("alice")) == 1
