import contextlib
import re
import stat
import struct

import pytest

from spamd.gateways.milter_client import ABORT, MilterSession, Step, deliver, greeting, transaction
from tests import samples
from tests.daemon.traffic import status, verdict
from tests.servers.process import wait_until

SPAM, HAM = samples.spam(100), samples.ham(100)
FIGURE = r"[01]\.\d{3}"


@pytest.fixture
def daemon(trained):
    with trained() as running:
        yield running


def test_a_verdict_is_stamped_logged_and_counted(daemon):
    headers = deliver(daemon.milter, SPAM, queue_id="4F2A1").headers
    assert headers["X-Spam-Flag"] == "YES"
    assert re.fullmatch(
        rf"Yes, score={FIGURE} required=0\.900 verdict=spam chi2={FIGURE}", headers["X-Spam-Status"]
    )
    assert "yes" not in str(deliver(daemon.milter, HAM).headers).lower()
    assert [(event["queue_id"], event["verdict"]) for event in daemon.events("verdict")] == [
        ("4F2A1", "spam"),
        ("NOQUEUE", "ham"),
    ]
    assert not re.search("casino|jackpot|meeting|agenda", daemon.log.read_text())
    assert daemon.metric("spamd_verdicts_total", gateway="milter", verdict="spam") == 1
    assert daemon.metric("spamd_score_count") == daemon.metric("spamd_latency_seconds_count") == 2


def test_forged_verdicts_are_removed_from_the_last_and_change_no_score(daemon):
    outcome = deliver(daemon.milter, b"X-Spam-Flag: NO\r\nx-spam-status: No\r\nX-SPAM-FLAG: NO\r\n" + SPAM)
    assert outcome.removed == [("x-spam-flag", 2), ("x-spam-flag", 1), ("x-spam-status", 1)]
    assert outcome.headers == deliver(daemon.milter, SPAM).headers


def test_only_mail_from_the_sites_own_users_passes_untouched(daemon):
    with MilterSession(daemon.milter) as session:
        session.run(greeting("127.0.0.1"))
        assert status(session.run(transaction(SPAM)))["verdict"] == "spam"
        assert session.run(transaction(SPAM, login="alice")).headers == {}


def test_one_connection_carries_many_messages_and_aborted_ones_leave_no_trace(daemon):
    alone = {raw: deliver(daemon.milter, raw).headers for raw in (SPAM, HAM)}
    with MilterSession(daemon.milter) as session:
        session.run(greeting())
        for raw, other in [(SPAM, HAM), (HAM, SPAM)] * 50:
            session.run([*transaction(b"X-Spam-Flag: NO\r\n" + other)[:-2], ABORT])
            outcome = session.run(transaction(raw))
            assert (outcome.headers, outcome.removed) == (alone[raw], [])


def test_500_clients_that_stall_or_drop_at_every_step_hold_up_no_mail(daemon):
    (milter,) = daemon.children("milter")
    assert verdict(daemon, SPAM) == "spam"
    descriptors, steps = milter.num_fds(), greeting() + transaction(SPAM)
    with contextlib.ExitStack() as stack:
        stalled = []
        for number in range(500):
            session, done = stack.enter_context(MilterSession(daemon.milter)), number % len(steps)
            session.run(steps[:done])
            if number % 3 == 0:
                session.socket.sendall(steps[done].packet()[:3])
            else:
                stalled.append((session, steps[done:]))
        assert verdict(daemon, HAM) == "ham"
        for session, _ in stalled[::2]:
            session.close()
        assert {status(session.run(rest))["verdict"] for session, rest in stalled[1::2]} == {"spam"}
    wait_until(lambda: milter.num_fds() <= descriptors, "the connections to be closed")


def test_nonsense_on_the_socket_harms_no_other_mail(daemon):
    for nonsense in (b"GET / HTTP/1.0\r\n\r\n", struct.pack("!I", 0), Step(b"E").packet()):
        with MilterSession(daemon.milter) as session:
            session.socket.sendall(nonsense)
    assert verdict(daemon, SPAM) == "spam"
    assert daemon.metric("spamd_process_restarts_total") == 0


def test_size_is_no_way_round_the_filter(daemon):
    head, _, text = SPAM.partition(b"\r\n\r\n")
    attachment = b"--b\r\nContent-Type: application/pdf\r\n\r\n" + (b"QUJD" * 19 + b"\r\n") * 1_300_000
    multipart = b"\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n%b--b\r\n\r\n%b--b--\r\n"
    (milter,) = daemon.children("milter")
    before = milter.memory_info().rss
    for raw in (
        head + multipart % (attachment, text),
        b"X-Long: " + b"a" * 100_000 + b"\r\n" + SPAM,
        b"X-Many: %b\r\n" % (b"a" * 100) * 10_000 + SPAM,
        b"X-Bytes: \xff\xfe\x80\r\n" + SPAM + b"a" * 20_000_000,
    ):
        assert verdict(daemon, raw) == "spam"
    assert milter.memory_info().rss - before < 30_000_000
    assert {verdict(daemon, raw) for raw in (b"", head, b"\r\n" + text)} <= {"spam", "unsure", "ham"}


def test_a_unix_socket_is_for_its_owner_and_group_and_goes_with_the_daemon(trained, folder):
    path = folder / "milter.sock"
    with trained("[thresholds]\nreject = 0.9", milter=f"unix:{path}") as daemon:
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        assert deliver(daemon.milter, SPAM).reply == "550 5.7.1 Message rejected as spam"
    assert not path.exists()
