"""CPU of the SMTP proxy beside the milter's in one daemon, and how it grows with a message's size.

Both listen on TCP and take turns under 8 clients, with a connection for each message. The proxy's clients
send XFORWARD, as Postfix does, and its next hop is Postfix's smtp-sink. Figures are medians of the rounds.
"""

import argparse
import contextlib
import re
import smtplib
import socket
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from statistics import median

from benchmarks import harness
from spamd.mail.saved import unwrapped
from tests import samples
from tests.servers.daemon import Daemon
from tests.servers.mta import UNPACKED
from tests.servers.process import free_port, wait_until

CLIENTS = 8
MEGABYTES = (1, 10, 100)
FILLERS = {
    "base64": b"QUJD" * 19 + b"\r\n",
    "lines that start with a dot": b"." + b"word " * 15 + b"\r\n",
    "one line": b"word ",
}


@contextlib.contextmanager
def sink() -> Iterator[str]:
    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port, postfix = free_port(), UNPACKED / "postfix/usr"
    command = [postfix / "sbin/smtp-sink", "-u", "nobody", f"127.0.0.1:{port}", "256"]
    with subprocess.Popen(command, env={"LD_LIBRARY_PATH": postfix / "lib/postfix"}) as process:
        try:
            wait_until(listens, "smtp-sink")
            yield f"smtp://127.0.0.1:{port}"
        finally:
            process.terminate()


def cpu_ms_a_message(daemon: Daemon, port: int, messages: list[bytes], clients: int = CLIENTS) -> float:
    def send(raw: bytes) -> None:
        with smtplib.SMTP("127.0.0.1", port, "mx.example.org", timeout=300) as client:
            client.ehlo()
            client.docmd("XFORWARD NAME=mx.example.net ADDR=192.0.2.1 IDENT=ABC123 SOURCE=REMOTE")
            client.sendmail("sender@example.net", "user@example.org", raw)

    before = harness.cpu_seconds(daemon.process.pid)
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, messages))
    return (harness.cpu_seconds(daemon.process.pid) - before) / len(messages) * 1000


@contextlib.contextmanager
def trained(lessons: list[harness.Row]) -> Iterator[tuple[Daemon, int]]:
    with harness.scratch() as folder, sink() as next_hop:
        port = free_port()
        daemon = Daemon(folder, options=("--workers", "2", "--smtp", f"inet:{port}", "--next-hop", next_hop))
        daemon.cli("learn", "--index", harness.write_index(folder / "train", lessons))
        with daemon:
            wait_until(lambda: daemon.metric("spamd_model_ready"), "the model")
            yield daemon, port
            harness.require_scores(daemon)


def compare(report: harness.Report, name: str, options: argparse.Namespace) -> None:
    lessons, unseen = harness.halves(name)
    rows = list(islice(cycle(unseen), options.messages))
    messages = [re.sub(rb"\r?\n", b"\r\n", unwrapped(file.read_bytes())) for _, file in rows]
    with trained(lessons) as (daemon, port):
        index, pids = harness.write_index(daemon.folder / "replay", rows), [daemon.process.pid]
        rounds = [
            (
                cpu_ms_a_message(daemon, port, messages),
                harness.milter_load(daemon.milter, index, pids, CLIENTS)["cpu_ms_per_message"],
            )
            for _ in range(options.rounds)
        ]
    report.heading(f"{name}: the SMTP proxy against the milter")
    report.ratio("CPU a message", *map(median, zip(*rounds, strict=True)), "ms", at_most=3)


def grow(report: harness.Report) -> None:
    with trained(harness.corpus("spamassassin")[::10]) as (daemon, port):
        for name, filler in FILLERS.items():
            report.heading(f"Messages of {name}")
            costs = []
            for size in MEGABYTES:
                raw = samples.ham() + filler * (size * 10**6 // len(filler)) + b"\r\n"
                costs.append(cpu_ms_a_message(daemon, port, [raw] * (MEGABYTES[-1] // size), 1) / size)
                report.figure(f"CPU a megabyte at {size} MB", costs[-1], "ms")
            report.ratio(
                f"At {MEGABYTES[-1]} MB against {MEGABYTES[0]} MB", costs[-1], costs[0], "ms", at_most=2
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["spamassassin", "modern-mixed"])
    parser.add_argument("--messages", type=int, default=2000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options, report = parser.parse_args(), harness.Report()
    for name in options.corpora:
        compare(report, name, options)
    grow(report)
    report.finish()


if __name__ == "__main__":
    main()
