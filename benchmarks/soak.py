"""Puts 100,000 messages through the milter, and checks that memory and file descriptors stay flat.

Connections carry from 1 to 20 messages, and one in ten is dropped in the middle of a further one.
The history, the sender checks and the console are on, and someone uses the console.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import harness
from spamd.config import Settings
from spamd.gateways.milter_client import QUIT, MilterSession, Step, greeting, transaction
from spamd.store.history import search
from spamd.store.history.database import History
from tests.servers.daemon import Daemon
from tests.servers.everything_on import everything_on

CLIENTS = 4
STAGES = 10


def send(daemon: Daemon, messages: list[list[Step]], count: int, choose: random.Random) -> None:
    while count:
        batch = choose.choices(messages, k=min(count, choose.randint(1, 20)))
        with MilterSession(daemon.milter) as session:
            session.run(greeting(f"93.184.{choose.randrange(8)}.{choose.randrange(256)}"))
            for steps in batch:
                session.run(steps)
            session.run(batch[0][: len(batch[0]) // 2] if choose.random() < 0.1 else [QUIT])
        count -= len(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    share, report = parser.parse_args().messages // STAGES // CLIENTS, harness.Report()
    lessons, unseen = harness.halves("spamassassin")
    messages = [transaction(path.read_bytes()) for _, path in unseen + harness.corpus("modern-early")]
    memory, descriptors = [], []
    with harness.scratch() as folder:
        daemon = Daemon(folder, milter=f"unix:{folder}/milter.sock", options=("--workers", "2"))
        daemon.cli("learn", "--index", harness.write_index(folder / "index", lessons))
        with everything_on(daemon) as browse, daemon, ThreadPoolExecutor(CLIENTS) as pool:
            for stage in range(STAGES):
                seeds = [random.Random(stage * CLIENTS + client) for client in range(CLIENTS)]
                list(pool.map(lambda choose: send(daemon, messages, share, choose), seeds))
                verdicts = daemon.metric("spamd_verdicts_total")
                browse("/", "/history", "/lessons")
                time.sleep(harness.SETTLING_SECONDS)
                processes = harness.family(daemon.process.pid)
                # Not PSS, which moves whenever another program maps the same libraries.
                memory.append(sum(process.memory_info().rss for process in processes) / 2**20)
                descriptors.append(sum(process.num_fds() for process in processes))
                print(
                    f"{verdicts:8.0f} verdicts {memory[-1]:7.1f} MiB {descriptors[-1]:4} descriptors",
                    flush=True,
                )
            harness.require_scores(daemon)
        with History.open(Settings(data=daemon.data)) as history:
            recorded = next(iter(search.search(history, search.Search(), 1))).id
    report.heading("The end against the first fifth")
    report.ratio("Memory (sum of RSS)", memory[-1], memory[1], "MiB", at_most=1.05)
    report.ratio("File descriptors", descriptors[-1], descriptors[1], "", at_most=1.05)
    report.ratio("Verdicts against messages", verdicts, share * CLIENTS * STAGES, "", at_least=1)
    report.ratio("Records against messages", recorded, share * CLIENTS * STAGES, "", at_least=1)
    report.finish()


if __name__ == "__main__":
    main()
