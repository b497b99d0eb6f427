"""The milter behind real Postfix and real Sendmail, set up by the files in deploy/."""

import base64
import re
import smtplib
import subprocess

import dkim
import pytest

from spamd.mail.parse import GTUBE
from tests import samples
from tests.end_to_end.stamps import status, verdict, verdict_headers
from tests.servers.mta import HOST, RECIPIENT, SENDER
from tests.servers.postfix import Postfix
from tests.servers.process import need
from tests.servers.sendmail import Sendmail

FORGED = b"X-Spam-Flag: NO\r\nx-spam-status: No,\r\n\tverdict=ham\r\nX-Keep: me\r\nX-SPAM-FLAG : NO\r\n"
REJECTING = "[thresholds]\nspam = 0.9\nreject = 0.9\n"
EXEMPTING = f"""
[site]
authserv_ids = ["{HOST}"]
[exempt]
recipients = ["trap@example.org"]
senders = ["deals.example"]
"""
SPAM, HAM = samples.spam(100), samples.ham(100)


@pytest.fixture(scope="module")
def daemon(trained, module_folder):
    with trained(module_folder) as daemon:
        yield daemon


@pytest.fixture(scope="module", params=[Postfix, Sendmail])
def mta(request, module_folder, daemon):
    with request.param(module_folder, daemon.milter) as mta:
        yield mta


@pytest.fixture
def configure(daemon):
    """Return a function that changes the config for one test."""

    def reload(config):
        assert daemon.reload(config)["event"] == "reloaded"

    yield reload
    reload("")


def test_smtp_from_loopback_is_scored(mta):
    assert verdict(mta.relay(SPAM)) == "spam"
    assert verdict(mta.relay(HAM)) == "ham"


def test_the_verdict_is_logged_with_the_mtas_queue_id(mta, daemon):
    delivered = mta.relay(SPAM)
    queue_id = re.search(rb"with ESMTP id (\w+)", delivered)[1].decode()
    (event,) = [event for event in daemon.events("verdict") if event["queue_id"] == queue_id]
    assert event["verdict"] == "spam"


def test_forged_verdicts_are_removed_and_nothing_else_changes(mta):
    delivered = mta.relay(FORGED + SPAM)
    assert status(delivered) == status(mta.relay(b"X-Keep: me\r\n" + SPAM))
    assert verdict(delivered) == "spam"
    assert (b"X-Keep: me\r\n" + SPAM).replace(b"\r\n", b"\n") in delivered


def test_a_thousand_forged_verdicts_are_all_removed(mta):
    assert verdict(mta.relay(b"X-Spam-Flag: NO\r\n" * 1000 + SPAM)) == "spam"


def test_a_strict_dkim_signature_still_verifies(mta):
    key = subprocess.check_output([need("openssl"), "genrsa", "-traditional", "2048"])
    public = subprocess.check_output([need("openssl"), "rsa", "-pubout", "-outform", "DER"], input=key)
    raw = b"X-Folded: one  two\r\n\t three\r\n" + HAM + "caf\xe9 \t \r\n.\r\n..dots\r\n".encode()
    signed = [b"from", b"to", b"subject", b"date", b"message-id", b"x-folded"]
    strict = (b"simple", b"simple")
    signature = dkim.sign(raw, b"test", b"work.example", key, canonicalize=strict, include_headers=signed)

    def lookup(*_, **__):
        return b"v=DKIM1; p=" + base64.b64encode(public)

    delivered = mta.relay(signature + FORGED + raw)
    assert verdict(delivered) == "ham"
    assert dkim.verify(delivered, dnsfunc=lookup)
    assert not dkim.verify(delivered.replace(b"dots", b"spots"), dnsfunc=lookup)


def test_one_connection_carries_many_messages_and_an_abandoned_one(mta):
    with mta.connect() as client:
        client.sendmail(SENDER, RECIPIENT, FORGED + SPAM)
        client.mail(SENDER)
        client.rcpt(RECIPIENT)
        client.rset()
        client.sendmail("", RECIPIENT, HAM)
    assert sorted(map(verdict, mta.delivered(2))) == ["ham", "spam"]


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(SPAM.partition(b"\r\n\r\n")[0] + b"\r\n", id="no body"),
        pytest.param(b"\r\n" + SPAM.partition(b"\r\n\r\n")[2], id="no header"),
        pytest.param(b"X-Bytes: \xe9\xff\x80\r\nX-Empty:\r\n" + SPAM, id="8-bit header"),
        pytest.param(b"X-Long:" + b" words and words\r\n" * 1500 + SPAM, id="long header"),
        pytest.param(SPAM + (b"A" * 76 + b"\r\n") * 60_000, id="5 MB"),
    ],
)
def test_awkward_mail_is_scored(mta, raw):
    assert verdict(mta.relay(raw)) in ("spam", "unsure", "ham")


def test_authenticated_mail_passes_untouched(mta, configure):
    configure(REJECTING)
    assert verdict_headers(mta.relay(SPAM, login=True)) == []


def test_the_sendmail_command_passes_untouched(mta, configure):
    configure(REJECTING)
    mta.submit(SPAM)
    assert [verdict_headers(raw) for raw in mta.delivered()] == [[]]


def test_postfix_submissions_pass_untouched_where_they_are_put_to_milters_too(folder, daemon):
    with Postfix(folder, daemon.milter, main="non_smtpd_milters = $smtpd_milters") as postfix:
        postfix.submit(SPAM)
        assert [verdict_headers(raw) for raw in postfix.delivered()] == [[]]
        assert verdict(postfix.relay(SPAM)) == "spam"


def test_a_postfix_service_named_originating_passes_mail_untouched(folder, daemon):
    with Postfix(folder, daemon.milter, smtpd="-o milter_macro_daemon_name=ORIGINATING") as postfix:
        assert verdict_headers(postfix.relay(SPAM)) == []
        assert "warning" not in postfix.log


def test_spam_is_rejected_in_the_smtp_session(mta, configure):
    configure(REJECTING)
    with pytest.raises(smtplib.SMTPDataError) as refusal:
        mta.send(SPAM)
    assert (refusal.value.smtp_code, refusal.value.smtp_error) == (550, b"5.7.1 Message rejected as spam")
    assert verdict(mta.relay(HAM)) == "ham"  # And it is all that arrives.


@pytest.mark.parametrize(
    "to", [["postmaster@example.org"], ["Abuse@Example.ORG"], [RECIPIENT, "postmaster@example.org"]]
)
def test_mail_to_postmaster_and_abuse_is_never_rejected(mta, configure, to):
    configure(REJECTING)
    mta.send(SPAM, to=to)
    assert [verdict(raw) for raw in mta.delivered(len(to))] == ["spam"] * len(to)


def test_a_dry_run_only_logs(mta, daemon, configure):
    configure(REJECTING + "[daemon]\ndry_run = true\n")
    theirs = b"X-Spam-Flag: NO\r\n"
    assert verdict_headers(mta.relay(theirs + SPAM)) == [("X-Spam-Flag", "NO")]
    assert daemon.events("verdict")[-1]["verdict"] == "spam"


def test_an_exempt_network_is_allowed(mta, configure):
    configure(REJECTING + '[exempt]\nnetworks = ["127.0.0.0/8"]\n')
    assert verdict(mta.relay(FORGED + SPAM)) == "allowed"


def test_exempt_recipients_and_vouched_senders_are_allowed(mta, configure):
    configure(EXEMPTING)
    results = "Authentication-Results: {}; dkim=pass header.d=deals.example\r\n"
    assert verdict(mta.relay(SPAM, to="trap@example.org")) == "allowed"
    assert verdict(mta.relay(results.format(HOST).encode() + SPAM)) == "allowed"
    assert verdict(mta.relay(results.format("mx.deals.example").encode() + SPAM)) == "spam"
    assert verdict(mta.relay(SPAM)) == "spam"


def test_gtube_is_spam(mta):
    assert verdict(mta.relay(HAM + GTUBE.encode() + b"\r\n")) == "spam"


def test_postfix_reaches_a_unix_socket_from_its_chroot(folder, trained):
    postfix = Postfix(folder)
    postfix.milter = postfix.chroot_socket
    with trained(folder, milter=postfix.milter), postfix:
        assert verdict(postfix.relay(FORGED + SPAM)) == "spam"


def test_sendmail_reaches_a_unix_socket(folder, trained):
    with (
        trained(folder, milter=f"unix:{folder}/milter.sock") as daemon,
        Sendmail(folder, daemon.milter) as mta,
    ):
        assert verdict(mta.relay(FORGED + SPAM)) == "spam"
