"""The time that the milter adds to a delivery through real Postfix. Run it as root.

Each message goes, on a new connection, to a Postfix with no filter and to one for each milter, in a
random order. The figure is the median of the differences, from connecting to the reply after DATA.
"""

import argparse
import contextlib
import io
import random
import re
import time
from pathlib import Path
from statistics import median

from benchmarks import harness
from tests.servers.daemon import Daemon
from tests.servers.mta import RECIPIENT, SENDER
from tests.servers.postfix import Postfix
from tests.servers.process import free_port

TARGET_MS = 3
REST_SECONDS = 0.005  # For Postfix to finish with the message before.


def milliseconds(postfix: Postfix, raw: bytes) -> float:
    time.sleep(REST_SECONDS)
    started = time.perf_counter()
    with postfix.connect() as client:
        client.sendmail(SENDER, RECIPIENT, raw)
        return (time.perf_counter() - started) * 1000


def start_servers(stack: contextlib.ExitStack, train: Path) -> tuple[dict[str, Postfix], list[Daemon]]:
    folder = train.parent
    plain, unix, tcp, peer = (Postfix(folder, transport="discard") for _ in range(4))
    unix.milter, peer.milter = unix.chroot_socket, peer.chroot_socket
    tcp.milter = f"inet:127.0.0.1:{free_port()}"
    daemons = [Daemon(postfix.folder / "spamd", milter=postfix.milter) for postfix in (unix, tcp)]
    for daemon in daemons:
        daemon.cli("learn", "--index", train)
        stack.enter_context(daemon)
    socket = Path(peer.milter.removeprefix("unix:"))
    stack.enter_context(harness.rspamd(socket, train))
    socket.chmod(0o666)
    servers = {"none": plain, "spamd, unix socket": unix, "spamd, TCP": tcp, "rspamd, unix socket": peer}
    return {name: stack.enter_context(postfix) for name, postfix in servers.items()}, daemons


def compare(report: harness.Report, name: str, count: int) -> None:
    lessons, unseen = harness.halves(name)
    with harness.scratch() as folder, contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))  # The servers' logs.
        servers, daemons = start_servers(stack, harness.write_index(folder / "train", lessons))
        times, choose = {title: [] for title in servers}, random.Random(0)
        for _, path in choose.choices(unseen, k=count):
            raw = re.sub(rb"\r?\n", b"\r\n", path.read_bytes())
            for title in choose.sample(list(servers), len(servers)):
                times[title].append(milliseconds(servers[title], raw))
        for daemon in daemons:
            harness.require_scores(daemon)
        if any(
            "warning: milter" in server.log or "connect to Milter" in server.log
            for server in servers.values()
        ):
            raise SystemExit("Postfix went round a milter")
    plain = times.pop("none")
    report.heading(f"{name}: time added to a delivery of {median(plain):.2f} ms")
    for title, filtered in times.items():
        added = median(after - before for before, after in zip(plain, filtered, strict=True))
        report.figure(title, added, "ms", at_most=TARGET_MS if title.startswith("spamd") else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["spamassassin", "modern-early"])
    parser.add_argument("--messages", type=int, default=400)
    options, report = parser.parse_args(), harness.Report()
    for name in options.corpora:
        compare(report, name, options.messages)
    report.finish()


if __name__ == "__main__":
    main()
