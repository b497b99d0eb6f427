"""The spamc gateway, asked by the real spamc, and by hand for what that never sends."""

import os
import socket
import subprocess
import zlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamd.filter.decision import Action, Decision
from spamd.gateways import service, spool
from spamd.gateways.spamc import server as spamc
from spamd.gateways.spamc.replies import points
from spamd.labels import Label, Source, Verdict
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from tests import samples
from tests.servers.gateway import HAM, SPAM, Gateway, stamp_of
from tests.servers.process import need, wait_until

RAW = samples.ham()
OK = b"SPAMD/1.1 0 EX_OK\r\n"
REASONED = msgspec.structs.replace(SPAM, reasons=(("word", "jackpot", 1.5), ("word", "\x1b[2J\r\né", -0.25)))
REPORT = b"""Yes, score=0.955 required=0.900 verdict=spam chi2=1.000
  +1.50 word 'jackpot'
  -0.25 word '\\x1b[2J\\r\\n\\xe9'
"""


def run_spamc(gateway, *options, raw=RAW):
    command = [need("spamc"), "-F", os.devnull, "-d", "127.0.0.1", "-p", str(gateway.port), "-s", "9000000"]
    done = subprocess.run([*command, *options], input=raw, capture_output=True, timeout=60)
    return done.returncode, done.stdout


def ask(gateway, request):
    with gateway.connect() as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def request(first, *headers, raw=RAW):
    return (
        "".join(f"{line}\r\n" for line in (first, f"Content-length: {len(raw)}", *headers, "")).encode() + raw
    )


@pytest.mark.parametrize(
    ("options", "verdict", "expected"),
    [
        (["-K"], HAM, (0, b"SPAMD/1.5 0\n")),
        (["-c"], HAM, (0, b"1.3/5.0\n")),
        (["-c"], SPAM, (1, b"7.7/5.0\n")),
        (["-y"], SPAM, (0, b"SPAMD_SPAM")),
        (["-R"], REASONED, (0, b"7.7/5.0\n" + REPORT)),
        (["-R"], HAM, (0, b"1.3/5.0\nNo, score=0.250 required=0.900 verdict=ham chi2=0.500\n")),
        (["-r"], REASONED, (0, b"7.7/5.0\n" + REPORT)),
        (["-r"], HAM, (0, b"")),
        (["-E"], SPAM, (1, stamp_of(SPAM) + RAW)),
        (["-E"], HAM, (0, stamp_of(HAM) + RAW)),
    ],
)
def test_spamc_understands_each_reply(options, verdict, expected):
    with Gateway(spamc, verdict) as gateway:
        assert run_spamc(gateway, "-x", *options) == expected


@pytest.mark.parametrize("options", [[], ["--headers"]])
@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"X-Spam-Flag: NO\r\n" + RAW, stamp_of(SPAM) + RAW),
        (
            b"From a@x Mon Nov  2\nTo: b\n\nc",
            b"From a@x Mon Nov  2\n" + stamp_of(SPAM, b"\n") + b"To: b\n\nc",
        ),
        (b"To: b\n\r\nmixed\n\nends\n", stamp_of(SPAM, b"\n") + b"To: b\n\r\nmixed\n\nends\n"),
        (RAW + b"\xff.\r\n" * 500_000, stamp_of(SPAM) + RAW + b"\xff.\r\n" * 500_000),
    ],
    ids=["forged", "from procmail", "mixed line ends", "large"],
)
def test_only_our_headers_change(options, raw, expected):
    with Gateway(spamc, SPAM) as gateway:
        assert run_spamc(gateway, "-x", *options, raw=raw) == (0, expected)


def test_mail_with_a_nul_byte_is_not_damaged():
    raw = RAW + b"\0 and more\r\n"
    with Gateway(spamc) as gateway:
        assert run_spamc(gateway, raw=raw) == (0, stamp_of(HAM) + raw)
        assert run_spamc(gateway, "--headers", raw=raw) == (0, raw)


def test_a_dry_run_changes_nothing_and_calls_nothing_spam():
    with Gateway(spamc, msgspec.structs.replace(SPAM, action=Action.PASS)) as gateway:
        assert run_spamc(gateway, "-E") == run_spamc(gateway, "-E", "--headers") == (0, RAW)


def test_after_a_failure_spamc_passes_the_message_on_whole(monkeypatch):
    monkeypatch.setattr(spool, "MAX_SIZE", 100)
    with Gateway(spamc) as gateway:
        assert run_spamc(gateway) == (0, RAW)
        assert ask(gateway, request("CHECK SPAMC/1.5")).startswith(b"SPAMD/1.1 75 ")


@pytest.mark.parametrize(
    ("wire", "expected"),
    [
        (request("REPORT SPAMC/1.2", "User: nobody"), OK + b"Spam: True ; 7.7 / 5.0\r\n\r\n" + REPORT),
        (request("PROCESS SPAMC/1.2"), OK + b"Content-length: %d\r\n\r\n" % len(stamp_of(SPAM) + RAW)),
        (request("CHECK SPAMC/1.5", "X-New: 1"), OK + b"Spam: True ; 7.7 / 5.0\r\n\r\n"),
        (request("CHECK SPAMC/1.5", "Compress: zlib", raw=zlib.compress(RAW)), OK),
        (b"CHECK SPAMC/1.5\ncontent-LENGTH:%d\n\n%b\r\n" % (len(RAW), RAW), OK),
        (b"CHECK SPAMC/1.2\r\n\r\n" + RAW, OK),
        (b"CHECK SPAMC/1.0\r\n" + RAW, OK),
    ],
    ids=["exim", "1.2", "unknown header", "zlib", "loose", "no length", "1.0"],
)
def test_other_clients_are_understood(wire, expected):
    with Gateway(spamc, REASONED) as gateway:
        assert ask(gateway, wire).startswith(expected)
    assert gateway.screened[0][0] == RAW


def test_a_client_need_not_shut_its_side():
    with Gateway(spamc) as gateway:
        for wire, end in [(request("CHECK SPAMC/1.5"), b"5.0\r\n\r\n"), (b"PING SPAMC/1.2\r\n", b"PONG\r\n")]:
            with gateway.connect() as connection:
                connection.sendall(wire)
                assert connection.makefile("rb").read().endswith(end)


def test_compressed_mail_of_many_blocks_comes_back_whole():
    raw = RAW + b"much the same\r\n" * 200_000
    with Gateway(spamc) as gateway:
        assert ask(gateway, request("PROCESS SPAMC/1.5", "Compress: zlib", raw=zlib.compress(raw))).endswith(
            raw
        )


@pytest.mark.parametrize(
    ("wire", "cause"),
    [
        (b"GET / HTTP/1.1\r\n", b"not a spamc request"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"not a number"),
        (request("CHECK SPAMC/1.5")[:-1], b"ended early"),
        (request("CHECK SPAMC/1.5", "Compress: gzip", raw=b""), b"only Compress"),
        (request("CHECK SPAMC/1.5", "Compress: zlib"), b"not compressed"),
        (request("CHECK SPAMC/1.5", "Compress: zlib", raw=zlib.compress(RAW)[:-9]), b"ended early"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 256, b"256 headers"),
        (b"A" * 65_537, b"64 KiB"),
    ],
    ids=lambda value: value.decode() if len(value) < 20 else "",
)
def test_a_bad_request_gets_one_line_with_the_cause(wire, cause):
    with Gateway(spamc) as gateway:
        (line,) = ask(gateway, wire).splitlines()
    assert line.startswith(b"SPAMD/1.1 76 ")
    assert cause in line
    assert not gateway.screened


def test_any_bytes_get_a_verdict_or_a_protocol_error():
    @given(st.binary(), st.binary(), st.sampled_from([b"PROCESS", b"REPORT", b"SYMBOLS"]))
    def check(header, raw, command):
        reply = ask(gateway, b"%b SPAMC/1.5\r\n%b\r\n\r\n%b" % (command, header, raw))
        assert reply.startswith((OK, b"SPAMD/1.1 76 "))

    with Gateway(spamc) as gateway:
        check()


def test_skip_a_health_check_and_a_dropped_client_get_no_verdict():
    wire = request("CHECK SPAMC/1.5")
    with Gateway(spamc) as gateway:
        assert ask(gateway, b"SKIP SPAMC/1.5\r\n\r\n") == b""
        assert not any(ask(gateway, wire[:cut]).startswith(OK) for cut in range(60))
    assert not gateway.screened


@pytest.mark.parametrize("cut", [0, 20, 100])
def test_a_silent_client_is_hung_up_on(cut, monkeypatch):
    monkeypatch.setattr(spamc, "IDLE", 0.1)
    with Gateway(spamc) as gateway, gateway.connect() as connection:
        connection.sendall(request("CHECK SPAMC/1.5")[:cut])
        assert connection.recv(1) == b""


@pytest.mark.parametrize(("networks", "admitted"), [([], False), (["127.0.0.0/24"], True)])
def test_a_client_from_elsewhere_needs_to_be_listed(networks, admitted, monkeypatch):
    monkeypatch.setattr(service, "is_loopback", lambda _: False)  # Tests have no other addresses.
    raw = RAW * 5000
    with Gateway(spamc, spamc={"networks": networks}) as gateway:
        assert (run_spamc(gateway, "-K")[0] == 0) is admitted
        assert run_spamc(gateway, raw=raw) == (0, stamp_of(HAM) * admitted + raw)


def test_a_stop_finishes_the_request_in_flight():
    wire = request("PROCESS SPAMC/1.5")
    with Gateway(spamc) as gateway, gateway.connect() as connection:
        connection.sendall(wire[:-10])
        wait_until(lambda: ask(gateway, b"PING SPAMC/1.5\r\n\r\n"))
        gateway.stop.set()
        gateway.thread.join(0.3)
        connection.sendall(wire[-10:])
        assert connection.makefile("rb").read().endswith(stamp_of(HAM) + RAW)


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0.01, 1))
def test_points_rise_with_the_score_and_reach_5_just_for_spam(one, other, required):
    def points_of(score):
        return points(
            Decision(Verdict.SPAM if score >= required else Verdict.HAM, Action.TAG, required, score)
        )

    assert 0 <= points_of(min(one, other)) <= points_of(max(one, other)) < 10
    assert (float(f"{points_of(one):.1f}") >= 5) == (one >= required)


@pytest.mark.parametrize("verdict", [Verdict.UNTRAINED, Verdict.UNSCORED, Verdict.ALLOWED])
def test_mail_that_was_not_judged_has_no_points(verdict):
    assert points(Decision(verdict, Action.TAG, 0.9, 0.99)) == 0


def lessons(gateway):
    with Database.open(gateway.settings) as database:
        return [(lesson.label, lesson.source, lesson.teacher) for lesson in Ledger(database).lessons()]


def test_tell_is_refused_unless_allowed(tmp_path):
    with Gateway(spamc, data=str(tmp_path)) as gateway:
        assert run_spamc(gateway, "-L", "spam")[0] != 0
        assert b"69 TELL is off: set `spamc.allow_tell" in ask(
            gateway, request("TELL SPAMC/1.5", "Set: local")
        )
    assert lessons(gateway) == []


def test_tell_teaches_relabels_and_forgets_one_users_vote(tmp_path):
    def tell(user, kind, raw=RAW):
        code, said = run_spamc(gateway, "-u", user, "-L", kind, raw=raw)
        assert code == 0
        return b"successfully" in said

    with Gateway(spamc, data=str(tmp_path), spamc={"allow_tell": True}) as gateway:
        Database.open(gateway.settings).close()
        assert tell("alice", "spam")
        assert not tell("alice", "spam", b"From a@x Mon Nov  2 10:00:00 2026\n" + RAW.replace(b"\r", b""))
        assert lessons(gateway) == [(Label.SPAM, Source.TELL, "alice")]
        assert tell("alice", "ham")
        assert not tell("bob", "forget")
        assert lessons(gateway) == [(Label.HAM, Source.TELL, "alice")]
        assert tell("alice", "forget")
        assert lessons(gateway) == []
        run_spamc(gateway, "-u", "bob", "-C", "report")
        assert lessons(gateway) == [(Label.SPAM, Source.TELL, "bob")]


@pytest.mark.parametrize(
    ("wire", "cause"),
    [
        (request("TELL SPAMC/1.5", "Set: local"), b"spam or ham"),
        (request("TELL SPAMC/1.5", "Set: local", "Remove: local", "Message-class: ham"), b"both"),
        (request("TELL SPAMC/1.5", "Set: local", "Message-class: ham", "User: a\0b"), b"printable"),
        (request("TELL SPAMC/1.5", "Set: local", "Message-class: ham", raw=b"GIF89a"), b"a picture"),
        (request("TELL SPAMC/1.5", "Set: local", "Message-class: ham")[:-1], b"ended early"),
        (b"TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: ham\r\n\r\n" + RAW, b"Content-length"),
    ],
    ids=lambda value: value.decode() if len(value) < 20 else "",
)
def test_a_bad_tell_teaches_nothing(wire, cause, tmp_path):
    with Gateway(spamc, data=str(tmp_path), spamc={"allow_tell": True}) as gateway:
        assert cause in ask(gateway, wire)
    assert lessons(gateway) == []


def test_tell_fails_while_the_database_is_broken_or_away_and_works_afterwards(tmp_path):
    (tmp_path / "spamd.db").write_bytes(b"not a database" * 100)
    with Gateway(spamc, data=str(tmp_path), spamc={"allow_tell": True}) as gateway:
        assert run_spamc(gateway, "-L", "spam")[0] != 0
        assert run_spamc(gateway, "-c") == (0, b"1.3/5.0\n")
        (tmp_path / "spamd.db").unlink()
        assert run_spamc(gateway, "-L", "spam")[0] != 0
        assert not (tmp_path / "spamd.db").exists()
        Database.open(gateway.settings).close()
        assert run_spamc(gateway, "-L", "spam")[0] == 0
    assert len(lessons(gateway)) == 1
