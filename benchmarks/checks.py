"""CPU a message with the sender checks on, beside rspamd making the same checks against the same DNS server.

Both run their classifier, SPF, DKIM, DMARC, a list of addresses and a list of domains, and nothing else.
The mail is signed with RSA-2048, and comes from DOMAINS domains, each with a server of its own.
"""

import argparse
import contextlib
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import dkim

from benchmarks import harness
from spamd.config import Settings
from spamd.config.section import Address
from spamd.gateways.milter_client import deliver
from spamd.mail.headers import split, without_fields
from spamd.store.history import search
from spamd.store.history.database import History
from tests.senders.signing import key_record, signed
from tests.servers import dns as zone
from tests.servers.daemon import Daemon
from tests.servers.process import need, wait_until

DOMAINS, MESSAGES, LESSONS = 50, 150, 600
OURS = """\
[dns]
servers = ["127.0.0.1:{port}"]
lists = [{{ zone = "ip.example", kind = "ip" }}, {{ zone = "domain.example", kind = "domain" }}]
"""
THEIRS = """\
.include "$CONFDIR/actions.conf"
.include "$CONFDIR/groups.conf"
.include "$CONFDIR/statistic.conf"
.include "$CONFDIR/modules.d/milter_headers.conf"
modules { path = "$PLUGINSDIR/milter_headers.lua"; path = "$PLUGINSDIR/spf.lua";
  path = "$PLUGINSDIR/dmarc.lua"; path = "$PLUGINSDIR/rbl.lua"; }
spf { spf_cache_size = 2k; }
dkim { dkim_cache_size = 2k; }
dmarc { no_reporting_domains = []; }
rbl { rbls {
  addresses { symbol = "ADDRESS_LIST"; rbl = "ip.example"; checks = ["from"]; }
  domains { symbol = "DOMAIN_LIST"; rbl = "domain.example"; checks = ["urls", "dkim"]; }
} }
options { .include "$CONFDIR/options.inc"
  .include(priority=9) "$DBDIR/options.inc"
}
logging { type = "console"; level = "info"; }
worker "controller" { bind_socket = "$DBDIR/http.sock"; count = 1; }
worker "rspamd_proxy" { bind_socket = "$DBDIR/milter.sock"; count = 2; milter = true;
  upstream "local" { default = true; self_scan = true; } }
"""

#: The client's address, the sender's domain, and the message.
Sent = tuple[str, str, bytes]


def senders() -> list[tuple[str, str]]:
    return [(f"93.184.{number}.25", f"sender{number}.net") for number in range(DOMAINS)]


def records() -> Iterator[str]:
    yield from zone.ip_list("ip.example") + zone.domain_list("domain.example")
    for address, domain in senders():
        yield zone.host(f"mx.{domain}", address)
        yield zone.txt(domain, f"v=spf1 ip4:{address} -all")
        yield zone.txt(f"_dmarc.{domain}", "v=DMARC1; p=reject")
        yield key_record(domain, "long")


def signed_mail(rows: list[harness.Row]) -> Iterator[Sent]:
    for number, (_, path) in enumerate(rows):
        address, domain = senders()[number % DOMAINS]
        head, body = split(re.sub(rb"\AFrom .*\n", b"", path.read_bytes()))
        head = without_fields(head, "from", "dkim-signature", "arc-seal", "arc-message-signature")
        raw = re.sub(rb"\r*\n", b"\r\n", b"From: news@%b\n%b\n%b" % (domain.encode(), head, body))
        with contextlib.suppress(dkim.DKIMException):  # Some spam is too broken to sign.
            yield address, domain, signed(raw, domain, "long")


@contextlib.contextmanager
def rspamd(state: Path, port: int, lessons: list[harness.Row]) -> Iterator[list[int]]:
    (state / "override.d").mkdir(parents=True)
    for name, text in {
        "rspamd.conf": THEIRS,
        "options.inc": 'filters = "dkim"; disable_hyperscan = true; disable_monitoring = true;\n'
        f'dns {{ nameserver = "127.0.0.1:{port}"; }}\n',
        "override.d/classifier-bayes.conf": 'servers = "$DBDIR/redis.sock"; min_learns = 0;\n',
        "override.d/milter_headers.conf": 'use = ["x-spamd-result"];\n',
    }.items():
        (state / name).write_text(text)
    paths = [f"--var={name}={state}" for name in ("DBDIR", "RUNDIR", "LOGDIR", "LOCAL_CONFDIR")]
    commands = [
        [need("redis-server"), "--port", "0", "--unixsocket", state / "redis.sock", "--save", ""],
        [need("rspamd"), "-fi", "-c", state / "rspamd.conf", *paths],
    ]
    with contextlib.ExitStack() as stack, (state / "log").open("wb") as log:
        servers = [stack.enter_context(subprocess.Popen(one, stdout=log, stderr=log)) for one in commands]
        for server in servers:
            stack.callback(server.terminate)
        wait_until(lambda: "(controller)" in (state / "log").read_text(errors="replace"), "rspamd")
        for label in ("spam", "ham"):
            files = [path for kind, path in lessons if kind == label]
            subprocess.run(
                ["rspamc", "-h", state / "http.sock", f"learn_{label}", *files], capture_output=True
            )
        yield [server.pid for server in servers]


def send(milter: Address, mail: list[Sent]) -> list[dict[str, str]]:
    def one(address: str, domain: str, raw: bytes) -> dict[str, str]:
        return deliver(milter, raw, address, helo=f"mx.{domain}", sender=f"news@{domain}").headers

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(one, *zip(*mail, strict=True)))


def cpu_ms(milter: Address, pids: list[int], mail: list[Sent]) -> float:
    before = sum(map(harness.cpu_seconds, pids))
    send(milter, mail)
    time.sleep(harness.SETTLING_SECONDS)
    return (sum(map(harness.cpu_seconds, pids)) - before) * 1000 / len(mail)


def require_checks(daemon: Daemon, theirs: list[dict[str, str]]) -> None:
    """Stop unless both verified nearly all of the mail, since a check that fails early is cheap."""
    harness.require_scores(daemon)
    for symbol in ("R_SPF_ALLOW", "R_DKIM_ALLOW", "DMARC_POLICY_ALLOW"):
        if sum(symbol in str(headers) for headers in theirs) < 0.9 * len(theirs):
            raise SystemExit(f"rspamd did not find {symbol}: {theirs[0]}")
    with History.open(Settings(data=daemon.data)) as history:
        ours = [record.delivery for record in search.search(history, search.Search(), MESSAGES)]
    if sum(bool(one and one.authenticated) for one in ours) < 0.9 * len(ours):
        raise SystemExit(f"spamd did not authenticate the mail: {ours[0]}")


def compare(report: harness.Report, name: str, rounds: int) -> None:
    lessons, unseen = harness.halves(name)
    lessons, mail = harness.spread(lessons, LESSONS), list(signed_mail(harness.spread(unseen, MESSAGES)))
    with harness.scratch() as folder, zone.Dns(folder, records()) as dns:
        config, peer_milter = OURS.format(port=dns.direct_port), Address(f"unix:{folder}/rspamd/milter.sock")
        daemon = Daemon(folder, config, milter=f"unix:{folder}/ours.sock", options=("--workers", "2"))
        daemon.cli("learn", "--index", harness.write_index(folder / "train", lessons))
        with daemon, rspamd(folder / "rspamd", dns.direct_port, lessons) as peer:
            send(daemon.milter, mail)
            answers = send(peer_milter, mail)
            milters = {daemon.milter: [daemon.process.pid], peer_milter: peer}
            times = [[cpu_ms(*milter, mail * 8) for milter in milters.items()] for _ in range(rounds)]
            require_checks(daemon, answers)
    report.heading(f"{name}: spamd against rspamd, both with SPF, DKIM, DMARC and two DNS lists")
    report.ratio("CPU a message", *map(median, zip(*times, strict=True)), "ms", at_most=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=harness.SPEED_CORPORA)
    parser.add_argument("--rounds", type=int, default=2)
    options, report = parser.parse_args(), harness.Report()
    for name in options.corpora:
        compare(report, name, options.rounds)
    report.finish()


if __name__ == "__main__":
    main()
