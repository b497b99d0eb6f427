"""Puts 200,000 messages through the milter, and checks that memory and file descriptors stay flat.

Connections carry from 1 to 20 messages, and one in ten is dropped in the middle of a further one.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import harness
from spamd.gateways.milter_client import QUIT, MilterSession, Step, greeting, transaction
from tests.servers.daemon import Daemon

CLIENTS = 4
STAGES = 10


def send(daemon: Daemon, messages: list[list[Step]], count: int, choose: random.Random) -> None:
    while count:
        batch = choose.choices(messages, k=min(count, choose.randint(1, 20)))
        with MilterSession(daemon.milter) as session:
            session.run(greeting())
            for steps in batch:
                session.run(steps)
            session.run(batch[0][: len(batch[0]) // 2] if choose.random() < 0.1 else [QUIT])
        count -= len(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    share, report = parser.parse_args().messages // STAGES // CLIENTS, harness.Report()
    lessons, unseen = harness.halves("spamassassin")
    messages = [transaction(path.read_bytes()) for _, path in unseen + harness.corpus("modern-early")]
    memory, descriptors = [], []
    with harness.scratch() as folder:
        daemon = Daemon(folder, milter=f"unix:{folder}/milter.sock", options=("--workers", "2"))
        daemon.cli("learn", "--index", harness.write_index(folder / "index", lessons))
        with daemon, ThreadPoolExecutor(CLIENTS) as pool:
            processes = harness.family(daemon.process.pid)
            for stage in range(STAGES):
                seeds = [random.Random(stage * CLIENTS + client) for client in range(CLIENTS)]
                list(pool.map(lambda choose: send(daemon, messages, share, choose), seeds))
                verdicts = daemon.metric("spamd_verdicts_total")
                time.sleep(0.5)  # For the last connections to close.
                # Not PSS, which moves whenever another program maps the same libraries.
                memory.append(sum(process.memory_info().rss for process in processes) / 2**20)
                descriptors.append(sum(process.num_fds() for process in processes))
                print(
                    f"{verdicts:8.0f} verdicts {memory[-1]:7.1f} MiB {descriptors[-1]:4} descriptors",
                    flush=True,
                )
            harness.require_scores(daemon)
    report.heading("The end against the first fifth")
    report.ratio("Memory (sum of RSS)", memory[-1], memory[1], "MiB", at_most=1.05)
    report.ratio("File descriptors", descriptors[-1], descriptors[1], "", at_most=1.05)
    report.ratio("Verdicts against messages", verdicts, share * CLIENTS * STAGES, "", at_least=1)
    report.finish()


if __name__ == "__main__":
    main()
