"""Messages a second over the spamc protocol, beside SpamAssassin's spamd with local tests only.

Both run 2 workers on unix sockets under 4 clients, and we get the mail 20 times over. SpamAssassin has its
stock rules and no Bayes, which is its fastest setting. There are two kinds of client: the real spamc, started
for each message as procmail does, and one that only opens a connection for each, as Exim does.
"""

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import harness
from spamd.config.section import Address
from spamd.gateways.sockets import connect
from tests.servers.daemon import Daemon
from tests.servers.process import wait_until

CLIENTS = 4
OUR_REPEATS = 20
WARM_UP = 2
# Debian's programs, and not our own `spamd`.
SYSTEM = {"PATH": "/usr/sbin:/usr/bin"}

#: Has these files filtered at a socket, one after another, and returns how many got a verdict.
Client = Callable[[Path, list[Path]], int]


class Cost(NamedTuple):
    per_second: float
    server_ms: float
    clients_ms: float


@contextlib.contextmanager
def spamassassin(socket: Path) -> Iterator[int]:
    command = ["spamd", "--local", "--nouser-config", "--username=nobody", f"--socketpath={socket}"]
    command += ["--min-children=2", "--max-children=2", "--round-robin", "--max-conn-per-child=100000"]
    command += ["--syslog=null", "--cf=dns_available no", "--cf=report_safe 0", "--cf=use_bayes 0"]
    with subprocess.Popen(command, env=SYSTEM, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: len(harness.family(process.pid)) > 2, "SpamAssassin to start", timeout=300)
            yield process.pid
        finally:
            process.terminate()


def real_spamc(socket: Path, files: list[Path]) -> int:
    loop = 'for file; do spamc -F /dev/null -x -s 50000000 -U "$0" < "$file" || exit; done'
    return subprocess.check_output(["sh", "-c", loop, socket, *files], env=SYSTEM).count(b"X-Spam-Status: ")


def connections(socket: Path, files: list[Path]) -> int:
    def process(raw: bytes) -> bool:
        with connect(Address(f"unix:{socket}"), timeout=300) as server:
            server.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw))
            return b"X-Spam-Status: " in server.makefile("rb").read()

    return sum(process(file.read_bytes()) for file in files)


def load(client: Client, socket: Path, pid: int, files: list[Path]) -> Cost:
    def cpu() -> tuple[float, float]:
        return harness.cpu_seconds(pid), sum(os.times()[:4])

    def run() -> None:
        with ThreadPoolExecutor(CLIENTS) as pool:
            if sum(pool.map(partial(client, socket), shares)) < len(files):
                sys.exit(f"{socket.name} left mail without a verdict")

    shares = [files[number::CLIENTS] for number in range(CLIENTS)]
    client(socket, files[:WARM_UP])
    before, seconds = cpu(), harness.seconds(run)
    spent = ((now - then) / len(files) * 1000 for now, then in zip(cpu(), before, strict=True))
    return Cost(len(files) / seconds, *spent)


def compare(report: harness.Report, name: str, count: int) -> None:
    lessons, unseen = harness.halves(name)
    files = [file for _, file in unseen[:: max(len(unseen) // count, 1)]][:count]
    with harness.scratch() as folder:
        daemon = Daemon(folder, options=("--workers", "2", "--spamc", f"unix:{folder}/ours"))
        daemon.cli("learn", "--index", harness.write_index(folder / "train", lessons))
        with daemon, spamassassin(folder / "theirs") as pid:
            wait_until(lambda: daemon.metric("spamd_model_ready"), "the model")
            for title, client in (("a spamc", real_spamc), ("a connection", connections)):
                ours = load(client, folder / "ours", daemon.process.pid, files * OUR_REPEATS)
                theirs = load(client, folder / "theirs", pid, files)
                harness.require_scores(daemon)
                report.heading(f"{name}, {title} for each message: spamd against SpamAssassin")
                report.ratio("Messages a second", ours.per_second, theirs.per_second, "", at_least=30)
                report.ratio("CPU a message, the server's", ours.server_ms, theirs.server_ms, "ms")
                report.ratio("CPU a message, with the clients'", sum(ours[1:]), sum(theirs[1:]), "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["spamassassin", "modern-mixed"])
    parser.add_argument("--messages", type=int, default=200)
    options, report = parser.parse_args(), harness.Report()
    for name in options.corpora:
        compare(report, name, options.messages)
    report.finish()


if __name__ == "__main__":
    main()
