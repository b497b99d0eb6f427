"""The proxy between a plain client and a scripted next hop."""

import contextlib
import smtplib
import tempfile
import threading
import tracemalloc

import msgspec
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamd.filter.decision import Action, Decision
from spamd.gateways import service, spool
from spamd.gateways.smtp import server as smtp
from tests import samples
from tests.servers.gateway import HAM, SPAM, Gateway, stamp_of
from tests.servers.next_hop import DROP, STALL, NextHop
from tests.servers.process import free_port, wait_until

SENDER, ALICE, BOB, CAROL = "s@example.net", "alice@example.org", "bob@example.org", "carol@example.org"
RAW = samples.ham()
STEPS = [b"EHLO mta\r\n", b"MAIL FROM:<s@x>\r\n", b"RCPT TO:<a@x>\r\n", b"DATA\r\n", RAW + b".\r\n"]


@contextlib.contextmanager
def proxy(hop=None, verdict=HAM, **settings):
    with hop or NextHop() as hop, Gateway(smtp, verdict, smtp={"next_hop": hop.url, **settings}) as gateway:
        yield gateway, hop


def client(gateway, kind=smtplib.SMTP):
    session = kind("127.0.0.1", gateway.port, "mta.example.org", timeout=60)
    session.ehlo()
    return session


def codes(gateway, wire):
    """Send everything at once, and return the code of each reply."""
    with gateway.connect() as connection:
        connection.sendall(wire + b"QUIT\r\n")
        return [int(line[:3]) for line in connection.makefile("rb") if line[3:4] != b"-"]


def attempt(gateway, recipients, raw=RAW, kind=smtplib.SMTP):
    """Try once, as an MTA does, and return the code that each recipient ends with."""
    with client(gateway, kind) as session:
        if (code := session.mail(SENDER)[0]) != 250:
            return dict.fromkeys(recipients, code)
        results = {to: session.rcpt(to)[0] for to in recipients}
        if accepted := [to for to in recipients if results[to] == 250]:
            first = session.data(raw)[0]
            results |= {
                to: session.getreply()[0] if number and kind is smtplib.LMTP else first
                for number, to in enumerate(accepted)
            }
        return results


@pytest.mark.parametrize(
    "raw",
    [
        RAW,
        b"Subject: dots\r\n\r\n.\r\n..\r\n.a\r\nb.\r\n.\r\n",
        b"Subject: \xff\x00\r\n\r\n\xfe\x00\x80 bare\rCR and bare\nLF\r\n",
        b"Subject: long\r\n\r\n" + b"x" * 3_000_000 + b"\r\n",
        b"Subject: large\r\n\r\n" + b".a line of text\r\n" * 200_000,
        b"X-Filler: one of very many\r\n" * 30_000 + b"\r\nbody\r\n",
        b"Subject: no body\r\n",
        b"\r\nno header\r\n",
    ],
    ids=["plain", "dots", "8-bit", "long line", "large", "large header", "no body", "no header"],
)
def test_only_our_headers_change(raw):
    with proxy() as (gateway, hop):
        assert attempt(gateway, [ALICE], raw) == {ALICE: 250}
    assert hop.messages() == [stamp_of(HAM) + raw]


def test_an_empty_message_goes_on():
    with proxy() as (gateway, hop):
        assert codes(gateway, b"".join(STEPS[:4]) + b".\r\n")[-2] == 250
    assert hop.messages() == [stamp_of(HAM) + b"\r\n"]


@pytest.mark.parametrize(
    "before", [b"", b".", b"X-Filler: to hide it\r\n" * 50_000], ids=["plain", "stuffed", "far down"]
)
def test_a_forged_verdict_is_removed(before):
    with proxy(verdict=SPAM) as (gateway, hop):
        codes(gateway, b"".join(STEPS[:4]) + before + b"x-spam-flag: NO\r\n" + STEPS[4])
    assert hop.messages() == [stamp_of(SPAM) + before.lstrip(b".") + RAW]


def test_a_dry_run_changes_nothing():
    with proxy(verdict=msgspec.structs.replace(SPAM, action=Action.PASS)) as (gateway, hop):
        attempt(gateway, [ALICE], b"X-Spam-Flag: NO\r\n" + RAW)
    assert hop.messages() == [b"X-Spam-Flag: NO\r\n" + RAW]


@pytest.mark.parametrize("end", [b"\n.\n", b"\n.\r\n", b"\r.\r", b"\r\n.\n", b"\r.\r\n", b"\r\n.\r"])
def test_a_bare_line_end_never_ends_a_message(end):
    text = b"Subject: one\r\n\r\nfirst" + end + b"".join(STEPS[1:4]) + b"the same message\r\n"
    with proxy(NextHop(lenient=True)) as (gateway, hop):
        assert codes(gateway, b"".join(STEPS[:4]) + text + b".\r\n") == [220, 250, 250, 250, 354, 250, 221]
    (message,) = hop.messages()
    assert b"the same message" in message


@pytest.mark.parametrize(
    "command",
    [
        "MAIL FROM:<>",
        "MAIL FROM:<s@x> SIZE=1000 BODY=8BITMIME RET=HDRS ENVID=Mixed+2BCase",
        "MAIL FROM:<jörg@bücher.example> SMTPUTF8",
        'MAIL FROM:<"a >  b"@x> X-NEW=1',
        "MAIL FROM:<dots..in.@[127.0.0.1]>",
        "RCPT TO:<Postmaster>",
        "RCPT TO:<\udcff@x>",
        f"RCPT TO:<A@x> NOTIFY=SUCCESS,FAILURE ORCPT=rfc822;{'Long' * 200}@x",
    ],
    ids=lambda command: ascii(command[:30]),
)
def test_the_envelope_goes_on_as_it_was_written(command):
    steps = list(STEPS)
    steps[1 if command.startswith("MAIL") else 2] = command.encode(errors="surrogateescape") + b"\r\n"
    with proxy() as (gateway, hop):
        assert codes(gateway, b"".join(steps))[-2] == 250
    assert command in hop.commands
    msgspec.msgpack.encode(gateway.screened[0][1])  # The workers must be able to take it.


def test_it_offers_what_the_next_hop_offers_and_sends_it_nothing_else():
    with proxy() as (gateway, _), client(gateway) as session:
        assert session.esmtp_features.keys() >= {"8bitmime", "dsn", "smtputf8", "pipelining", "xforward"}
        assert session.esmtp_features["size"] == "12345678"
    with proxy(NextHop(extensions=["8BITMIME"])) as (gateway, hop), client(gateway) as session:
        assert not session.esmtp_features.keys() & {"dsn", "smtputf8", "size"}
        session.docmd("XFORWARD ADDR=192.0.2.1")
        session.sendmail(SENDER, ALICE, RAW, ["SIZE=1", "BODY=8BITMIME", "AUTH=<>"], ["NOTIFY=NEVER"])
    assert hop.commands[1:3] == [f"MAIL FROM:<{SENDER}> BODY=8BITMIME", f"RCPT TO:<{ALICE}>"]


def test_xforward_names_the_client_of_one_message():
    with proxy() as (gateway, hop), client(gateway) as session:
        session.docmd("XFORWARD name=far.example ADDR=IPv6:2001:db8::1 PORT=4")
        session.docmd("XFORWARD IDENT=4AB SOURCE=LOCAL")
        session.sendmail(SENDER, ALICE, RAW)
        session.sendmail(SENDER, ALICE, RAW)
    seen = [(envelope.client, envelope.queue_id) for _, envelope in gateway.screened]
    assert seen == [("2001:db8::1", "4AB"), (None, None)]
    forwarded = [command for command in hop.commands if command.startswith("XFORWARD")]
    assert forwarded == ["XFORWARD NAME=far.example ADDR=IPv6:2001:db8::1 IDENT=4AB SOURCE=LOCAL"]


@pytest.mark.parametrize(("source", "stamp"), [("LOCAL", b""), ("[UNAVAILABLE]", stamp_of(HAM))])
def test_only_mail_that_is_known_to_be_local_passes_untouched(source, stamp):
    with proxy() as (gateway, hop), client(gateway) as session:
        session.docmd(f"XFORWARD ADDR=[UNAVAILABLE] SOURCE={source}")
        session.sendmail(SENDER, ALICE, RAW)
    assert hop.messages() == [stamp + RAW]


def test_the_envelope_has_the_helo_name_the_sender_and_the_public_client():
    with proxy() as (gateway, _), client(gateway) as session:
        session.docmd("XFORWARD ADDR=192.0.2.1 HELO=far+2Bwide.example")
        session.sendmail(SENDER, ALICE, RAW)
    ((_, envelope),) = gateway.screened
    assert (envelope.helo, envelope.sender, envelope.outgoing) == ("far+wide.example", SENDER, False)
    assert envelope.authentication.client == "192.0.2.1"


@pytest.mark.parametrize(("action", "code"), [(Action.TAG, 250), (Action.REJECT, 250), (Action.DEFER, 451)])
def test_outgoing_mail_is_screened_and_may_be_deferred_but_is_never_changed(action, code):
    decision = Decision(SPAM.verdict, action, 0.9)
    with proxy(verdict=decision) as (gateway, hop):
        assert codes(gateway, b"".join([STEPS[0], b"XFORWARD SOURCE=LOCAL\r\n", *STEPS[1:]]))[-2] == code
    assert gateway.screened[0][1].outgoing
    assert hop.messages() == [RAW] * (code == 250)


@pytest.mark.parametrize("protocol", ["smtp", "lmtp"])
@pytest.mark.parametrize("kind", [smtplib.SMTP, smtplib.LMTP])
def test_each_recipients_refusal_is_passed_on(kind, protocol, folder):
    script = {f"RCPT TO:<{BOB}>": "550-5.1.1 No such\r\n550 5.1.1 user", "RCPT TO:<dave": "450 Later"}
    with proxy(NextHop(protocol, script, path=folder / "hop")) as (gateway, hop):
        results = attempt(gateway, [ALICE, BOB, CAROL, "dave@x"], kind=kind)
    assert results == {ALICE: 250, BOB: 550, CAROL: 250, "dave@x": 450}
    assert [taken for taken, _ in hop.deliveries] == [[ALICE, CAROL]]


@pytest.mark.parametrize("step", ["MAIL", "DATA", "result"])
@pytest.mark.parametrize("code", [452, 552])
def test_the_next_hops_refusal_is_passed_on_and_the_session_goes_on(step, code):
    with proxy(NextHop(script={step: f"{code} Its own words"})) as (gateway, hop), client(gateway) as session:
        with pytest.raises(smtplib.SMTPResponseException, match=f"{code}.*Its own words"):
            session.sendmail(SENDER, ALICE, RAW)
        hop.script.clear()
        session.sendmail(SENDER, ALICE, RAW)
    assert len(hop.messages()) == 1


@pytest.mark.parametrize("fault", [DROP, STALL, "421 Closing", "nonsense"])
@pytest.mark.parametrize("step", ["greeting", "EHLO", "MAIL", "RCPT", "DATA", "result"])
def test_a_failure_of_the_next_hop_is_temporary(step, fault):
    patience = 0.2 if fault == STALL else 60
    with proxy(NextHop(script={step: fault}), timeout=patience, delivery_timeout=patience) as (gateway, hop):
        assert attempt(gateway, [ALICE]) == {ALICE: 451}
    assert not hop.messages()


@pytest.mark.parametrize(
    "script", [{"greeting": "554 Go away"}, {"EHLO": "500 I speak LMTP"}, {"DATA": "250 Ok"}]
)
def test_a_next_hop_that_is_set_up_wrongly_neither_bounces_nor_swallows_mail(script):
    with proxy(NextHop(script=script)) as (gateway, _):
        assert attempt(gateway, [ALICE]) == {ALICE: 451}


def test_while_the_next_hop_is_down_no_extension_is_missed():
    down = {"next_hop": f"smtp://127.0.0.1:{free_port()}"}
    with Gateway(smtp, smtp=down) as gateway, client(gateway) as session:
        assert session.has_extn("smtputf8")
        assert session.mail(SENDER)[0] == 451


def test_a_connection_that_the_next_hop_dropped_while_idle_is_replaced():
    replies = iter(["421 Idle for too long", "250 Ok"])
    with proxy(NextHop(script={"MAIL": lambda: next(replies)})) as (gateway, _):
        assert attempt(gateway, [ALICE]) == {ALICE: 250}


@pytest.mark.parametrize(("fault", "expected"), [("552 Full", [250, 552, 250]), (DROP, [250, 451, 451])])
def test_an_lmtp_client_hears_each_recipients_result(fault, expected):
    with proxy(NextHop("lmtp", {f"result {BOB}": fault})) as (gateway, _):
        assert list(attempt(gateway, [ALICE, BOB, CAROL], kind=smtplib.LMTP).values()) == expected


def retry_until_settled(gateway, recipients):
    settled = {}
    for _ in range(6):
        if waiting := [to for to in recipients if to not in settled]:
            settled |= {to: code for to, code in attempt(gateway, waiting).items() if code // 100 != 4}
    return settled


@pytest.mark.parametrize("other_mail", [False, True])
def test_an_smtp_client_learns_each_lmtp_result_by_retrying_and_nobody_gets_two_copies(other_mail):
    carols = iter(["452 Busy", "452 Busy"])
    script = {f"result {BOB}": "552 Full", f"result {CAROL}": lambda: next(carols, "250 Ok")}
    with proxy(NextHop("lmtp", script)) as (gateway, hop):
        assert set(attempt(gateway, [ALICE, BOB, CAROL]).values()) == {451}
        if other_mail:
            attempt(gateway, [ALICE, BOB], samples.ham(1))
        assert retry_until_settled(gateway, [ALICE, BOB, CAROL]) == {ALICE: 250, BOB: 552, CAROL: 250}
    ours = stamp_of(HAM) + RAW
    assert hop.messages(ALICE) == [ours] + [stamp_of(HAM) + samples.ham(1)] * other_mail
    assert hop.messages(CAROL) == [ours]


def test_a_message_that_was_settled_can_be_sent_again():
    bobs = iter([DROP])
    with proxy(NextHop("lmtp", {f"result {BOB}": lambda: next(bobs, "250 Ok")})) as (gateway, hop):
        for copies in (1, 2):
            assert retry_until_settled(gateway, [ALICE, BOB]) == {ALICE: 250, BOB: 250}
            assert len(hop.messages(ALICE)) == len(hop.messages(BOB)) == copies


@pytest.mark.parametrize("before_queue", [False, True])
def test_the_screen_may_reject_only_before_the_queue(before_queue):
    with proxy(before_queue=before_queue) as (gateway, _):
        attempt(gateway, [ALICE])
    assert gateway.screened[0][1].may_reject is before_queue


def test_rejected_spam_does_not_reach_the_next_hop():
    with proxy(verdict=msgspec.structs.replace(SPAM, action=Action.REJECT)) as (gateway, hop):
        assert attempt(gateway, [ALICE, BOB], kind=smtplib.LMTP) == {ALICE: 550, BOB: 550}
    assert "DATA" not in hop.commands


def test_commands_out_of_order_or_form_are_refused():
    steps = [
        STEPS[1],
        b"HELO mta\r\n",
        STEPS[2],
        b"MAIL TO:<a@x>\r\n",
        b"MAIL FROM:<a@x>\rDATA\r\n",
        STEPS[1],
    ]
    steps += [STEPS[1], b"XFORWARD ADDR=192.0.2.1\r\n", b"RCPT\r\n", STEPS[3], b"RSET\r\n", STEPS[1]]
    with proxy() as (gateway, _):
        assert codes(gateway, b"".join(steps))[1:-1] == [
            503,
            250,
            503,
            501,
            501,
            250,
            503,
            503,
            501,
            503,
            250,
            250,
        ]


def test_no_envelope_makes_the_proxy_fail():
    text = st.lists(st.sampled_from([*(bytes([byte]) for byte in b'<>"\\ =@\r\0\xffa'), b"SIZE", b"ADDR="]))

    @given(text.map(b"".join))
    def check(argument):
        commands = [start + argument + b"\r\n" for start in (b"XFORWARD ", b"MAIL FROM:", b"RCPT TO:")]
        assert set(codes(gateway, b"".join([STEPS[0], *commands]))) <= {220, 221, 250, 501, 503}

    with proxy() as (gateway, _):
        check()


def test_one_connection_carries_a_hundred_messages():
    with proxy() as (gateway, hop):
        assert codes(gateway, STEPS[0] + b"".join(STEPS[1:]) * 100)[2:-1] == [250, 250, 354, 250] * 100
    assert len(hop.messages()) == 100


@pytest.mark.parametrize("fault", ["our size limit", "no room for the spool"])
def test_a_failure_of_ours_is_temporary(fault, monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "MAX_SIZE" if fault == "our size limit" else "_IN_MEMORY", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr(spool, "MAX_OVERFLOW", -1)
    with proxy() as (gateway, hop):
        assert codes(gateway, b"".join(STEPS))[-2:] == [354, 421]
    assert not hop.messages()


def test_a_large_message_is_not_held_in_memory():
    block = b"x" * 998 + b"\r\n"
    with proxy(NextHop(script={"DATA": "452 Not now"})) as (gateway, _), client(gateway) as session:
        session.mail(SENDER), session.rcpt(ALICE), session.docmd("DATA")
        tracemalloc.start()
        for chunk in [RAW, *[block * 100] * 400, b".\r\n"]:
            session.send(chunk)
        code, peak = session.getreply()[0], tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert code == 452
    assert peak < 10_000_000


@pytest.mark.parametrize(("networks", "code"), [([], b"421"), (["127.0.0.2"], b"220")])
def test_a_client_from_elsewhere_needs_to_be_listed(networks, code, monkeypatch):
    monkeypatch.setattr(service, "is_loopback", lambda _: False)  # Tests have no other addresses.
    with proxy(networks=networks) as (gateway, _), gateway.connect("127.0.0.2") as connection:
        assert connection.recv(3) == code


def test_a_client_that_drops_at_any_step_delivers_nothing_and_is_forgotten():
    wire = b"".join(STEPS)
    with proxy() as (gateway, hop):
        for _ in range(200):
            gateway.connect().close()
        for cut in [*range(0, 60, 3), len(wire) - 20, len(wire) - 3, len(wire) - 1]:
            with gateway.connect() as connection, connection.makefile("rb") as replies:
                connection.sendall(wire[:cut])
                while cut > 60 and not replies.readline().startswith(b"354"):
                    pass
        assert attempt(gateway, [ALICE]) == {ALICE: 250}
        wait_until(
            lambda: sum(link.laddr.port == gateway.port for link in psutil.Process().net_connections()) <= 2
        )
    assert len(hop.deliveries) == 1


@pytest.mark.parametrize("steps", [0, 2, 4])
def test_a_silent_client_is_hung_up_on(steps, monkeypatch):
    monkeypatch.setattr(smtp, "IDLE", 0.2)
    with proxy() as (gateway, hop), gateway.connect() as connection:
        connection.sendall(b"".join(STEPS[:steps]))
        assert connection.makefile("rb").read().startswith(b"220")
    assert not hop.deliveries


def test_a_slow_verdict_holds_up_no_other_mail():
    release = threading.Event()
    with proxy(verdict=lambda: (len(gateway.screened) > 1 or release.wait()) and HAM) as (gateway, hop):
        slow = threading.Thread(target=attempt, args=(gateway, [ALICE]))
        slow.start()
        wait_until(lambda: gateway.screened)
        assert attempt(gateway, [BOB]) == {BOB: 250}
        release.set()
        slow.join()
    assert [taken for taken, _ in hop.deliveries] == [[BOB], [ALICE]]


def test_a_stop_finishes_mail_in_flight_and_starts_no_more():
    with proxy() as (gateway, hop), client(gateway) as busy, client(gateway) as idle:
        busy.mail(SENDER), busy.rcpt(ALICE)
        gateway.stop.set()
        assert idle.mail(SENDER)[0] == 421
        gateway.thread.join(0.3)
        assert busy.data(RAW)[0] == 250
        gateway.thread.join(service.GRACE / 2)
        assert not gateway.thread.is_alive()
    assert len(hop.messages()) == 1
