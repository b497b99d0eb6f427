"""One daemon with all three gateways."""

import contextlib
import os
import re
import smtplib
import socket
import subprocess

import pytest

from spamd.config.section import Address
from spamd.gateways.milter_client import deliver
from spamd.mail.mailboxes import indexed_bytes, read_index
from tests import samples
from tests.end_to_end.stamps import verdict, verdict_headers
from tests.servers.daemon import Daemon
from tests.servers.exim import Exim
from tests.servers.next_hop import NextHop
from tests.servers.process import free_port, need, wait_until

SMTP_STEPS = [b"EHLO a\r\n", b"MAIL FROM:<>\r\n", b"RCPT TO:<b@x>\r\n", b"DATA\r\n", b"Subject: half"]
SPAMC_STEPS = [b"CHECK", b" SPAMC/1.5\r\n", b"Content-length: 99\r\n", b"\r\n", b"Subject: half"]


class Site:
    def __init__(self, make, folder, hop):
        self.hop, self.smtp, self.spamc = hop, free_port(), free_port()
        options = ("--smtp", f"inet:{self.smtp}", "--next-hop", hop.url, "--spamc", f"inet:{self.spamc}")
        self.daemon = make(folder, options=options)

    def by_smtp(self, raw):
        with smtplib.SMTP("127.0.0.1", self.smtp, "mta", timeout=60) as client:
            client.sendmail("s@example.net", "alice@example.org", raw)
        return self.hop.messages()[-1]

    def by_spamc(self, raw):
        command = [need("spamc"), "-F", os.devnull, "-x", "-s", "9000000", "-d", "127.0.0.1"]
        return subprocess.run(
            [*command, "-p", str(self.spamc)], input=raw, capture_output=True, check=True
        ).stdout


@pytest.fixture
def hop():
    with NextHop() as hop:
        yield hop


def test_every_gateway_gives_a_message_the_same_score(corpus, folder, hop):
    rows = read_index(corpus("spamassassin"))
    (folder / "index").write_text("".join(f"{label} {path}\n" for label, _, path in rows[::20]))
    site = Site(Daemon, folder, hop)
    site.daemon.cli("learn", "--index", folder / "index")
    saved = [indexed_bytes(path) for _, _, path in rows[7::200]]
    large = samples.ham() + b".dots and words that go on\r\n" * 60_000 + b"--part\r\n\r\n" + samples.spam()
    seen = set()
    with site.daemon, Exim(folder, Address(f"inet:{site.spamc}")) as exim:
        for raw in [*saved, large]:
            wire = re.sub(rb"\r*\n", b"\r\n", re.sub(rb"\AFrom .*\n", b"", raw))
            expected = sorted(deliver(site.daemon.milter, wire).headers.items())
            assert verdict_headers(site.by_smtp(wire)) == expected
            assert verdict_headers(site.by_spamc(wire)) == expected
            if raw is not large:  # Where a large message is cut depends on its line ends.
                assert verdict_headers(site.by_spamc(raw)) == expected
                assert verdict_headers(exim.relay(wire)) == expected
            seen.add(expected[1])
    assert len(seen) > 10


def test_mail_flows_past_500_stalled_connections_and_they_leave_nothing_behind(trained, folder, hop):
    site = Site(trained, folder, hop)
    with site.daemon as daemon:
        for role, port, steps, through in [
            ("smtp", site.smtp, SMTP_STEPS, site.by_smtp),
            ("spamc", site.spamc, SPAMC_STEPS, site.by_spamc),
        ]:
            through(samples.ham())
            (gateway,) = daemon.children(role)
            before = gateway.num_fds()
            with contextlib.ExitStack() as stalled:
                for number in range(500):
                    connection = stalled.enter_context(socket.create_connection(("127.0.0.1", port), 60))
                    connection.sendall(b"".join(steps[: number % 6]))
                wait_until(lambda: gateway.num_fds() >= before + 490)  # noqa: B023
                assert verdict(through(samples.spam(100))) == "spam"
            wait_until(lambda: gateway.num_fds() <= before)  # noqa: B023
    assert len(hop.deliveries) == 2
    assert "Traceback" not in daemon.log.read_text()


def test_sigterm_finishes_the_mail_in_flight(trained, folder, hop):
    site, raw = Site(trained, folder, hop), samples.spam(100)
    with site.daemon as daemon, socket.create_connection(("127.0.0.1", site.spamc), 60) as spamc:
        spamc.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(raw))
        site.by_spamc(raw)
        client = smtplib.SMTP("127.0.0.1", site.smtp, "mta", timeout=60)
        client.ehlo(), client.mail("s@example.net"), client.rcpt("alice@example.org")
        daemon.process.terminate()
        wait_until(lambda: daemon.events("stopping") and not daemon.children("milter"))
        spamc.sendall(raw)
        assert b"verdict=spam" in spamc.makefile("rb").read()
        assert client.data(raw)[0] == 250
        assert daemon.process.wait(60) == 0
        client.close()
    assert verdict(*hop.messages()) == "spam"
    assert all(line.startswith("{") for line in daemon.log.read_text().splitlines())


def test_unix_sockets_serve_and_tell_reaches_the_model(folder, hop):
    options = ("--smtp", f"unix:{folder}/smtp", "--next-hop", hop.url, "--spamc", f"unix:{folder}/spamc")
    spamc = [need("spamc"), "-F", os.devnull, "-x", "-U", folder / "spamc"]
    with Daemon(folder, "[spamc]\nallow_tell = true", options=options):
        for number in range(40):
            for label, write in (("spam", samples.spam), ("ham", samples.ham)):
                subprocess.run([*spamc, "-L", label], input=write(number), capture_output=True, check=True)
        wait_until(lambda: subprocess.run([*spamc, "-c"], input=samples.spam(100)).returncode == 1)
        with smtplib.LMTP(str(folder / "smtp"), local_hostname="mta") as client:
            client.sendmail("s@example.net", "alice@example.org", samples.spam(100))
    assert verdict(*hop.messages()) == "spam"
