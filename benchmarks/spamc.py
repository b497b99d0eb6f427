"""Messages a second through the real spamc, beside SpamAssassin's spamd with local tests only.

Both run 2 workers on unix sockets, under 4 clients that start a spamc for each message. SpamAssassin has its
stock rules, and neither Bayes nor the network: that is its fastest setting. We get the same mail 20 times.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import harness
from tests.servers.daemon import Daemon
from tests.servers.process import wait_until

CLIENTS = 4
OUR_REPEATS = 20
WARM_UP = 8


@contextlib.contextmanager
def spamassassin(socket: Path) -> Iterator[int]:
    program = shutil.which("spamd", path="/usr/sbin:/usr/bin")
    if not program:
        sys.exit("SpamAssassin's spamd is missing: run `scripts/install-test-servers`")
    command = [program, "--local", "--nouser-config", "--username=nobody", f"--socketpath={socket}"]
    command += ["--min-children=2", "--max-children=2", "--round-robin", "--max-conn-per-child=100000"]
    command += ["--syslog=null", "--cf=use_bayes 0", "--cf=dns_available no", "--cf=report_safe 0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: len(harness.family(process.pid)) > 2, "SpamAssassin to start", timeout=300)
            yield process.pid
        finally:
            process.terminate()


def load(socket: Path, pid: int, files: list[Path]) -> tuple[float, float]:
    """Return the messages a second, and the server's CPU milliseconds for each."""

    def process(file: Path) -> None:
        with file.open("rb") as raw:
            marked = subprocess.check_output(command, stdin=raw)
        if b"X-Spam-Status: " not in marked:
            sys.exit(f"{socket.name} gave {file} no verdict")

    command = [shutil.which("spamc"), "-F", os.devnull, "-x", "-s", "50000000", "-U", socket]
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(process, files[:WARM_UP]))
        before = harness.cpu_seconds(pid)
        seconds = harness.seconds(lambda: list(pool.map(process, files)))
    return len(files) / seconds, (harness.cpu_seconds(pid) - before) / len(files) * 1000


def compare(report: harness.Report, name: str, count: int) -> None:
    lessons, unseen = harness.halves(name)
    files = [file for _, file in unseen[:: max(len(unseen) // count, 1)]][:count]
    with harness.scratch() as folder:
        daemon = Daemon(folder, options=("--workers", "2", "--spamc", f"unix:{folder}/ours"))
        daemon.cli("learn", "--index", harness.write_index(folder / "train", lessons))
        with daemon:
            wait_until(lambda: daemon.metric("spamd_model_ready"), "the model")
            ours = load(folder / "ours", daemon.process.pid, files * OUR_REPEATS)
            harness.require_scores(daemon)
        with spamassassin(folder / "theirs") as pid:
            theirs = load(folder / "theirs", pid, files)
    report.heading(f"{name}: spamd against SpamAssassin's spamd")
    report.ratio("Messages a second", ours[0], theirs[0], "", at_least=30)
    report.ratio("The server's CPU a message", ours[1], theirs[1], "ms")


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
