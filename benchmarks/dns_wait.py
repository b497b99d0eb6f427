"""Messages a second at the milter, with 200 in flight and a DNS that takes 50 ms to answer.

Each message is signed, and checked for SPF, DKIM, DMARC, reverse DNS and two lists. In the first run each has
a client and a domain of its own, so that no cache helps. In the second, the same senders write again.
Then the resolver falls silent, which should cost no more than to turn DNS off.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from ipaddress import ip_address

from benchmarks import harness
from spamd.config.section import Address
from spamd.gateways.milter_client import MilterSession, Step, deliver, greeting, transaction
from tests import samples
from tests.senders.signing import key_record, signed
from tests.servers.daemon import Daemon
from tests.servers.dns import Dns, domain_list, host, ip_list, txt
from tests.servers.process import wait_until

IN_FLIGHT, DELAY, TARGET = 200, 0.05, 300
LISTS = '[[dns.lists]]\nzone = "bl.example"\n[[dns.lists]]\nzone = "dbl.example"\nkind = "domain"\n'


def sender(number: int) -> tuple[list[str], list[Step]]:
    """Return a sender's DNS records, and the steps of its message."""
    domain, client = f"sender{number}.example", str(ip_address("2001:db8::") + number)
    records = [
        txt(domain, f"v=spf1 ip6:{client} -all"),
        txt(f"_dmarc.{domain}", "v=DMARC1; p=reject"),
        key_record(domain),
        host(f"mx.{domain}", client),
    ]
    body = f"See https://www.{domain}/notes\n" + "The agenda and the minutes of the meeting.\n" * 200
    raw = signed(samples.message(f"news@{domain}", "Notes", body, number), domain)
    return records, greeting(client, helo=f"mx.{domain}") + transaction(raw, f"news@{domain}")


def replay(address: str, messages: list[list[Step]]) -> float:
    def send(steps: list[Step]) -> None:
        with MilterSession(Address(address)) as session:
            assert session.run(steps).headers

    with ThreadPoolExecutor(IN_FLIGHT) as clients:
        return harness.seconds(lambda: list(clients.map(send, messages)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=2000)
    count, report = parser.parse_args().messages, harness.Report()
    zones, messages = zip(*map(sender, range(1, count + 1)), strict=True)
    records = [*ip_list("bl.example"), *domain_list("dbl.example"), *(one for zone in zones for one in zone)]
    with (
        harness.scratch() as folder,
        Dns(folder, records) as dns,
        Daemon(folder, dns.config + LISTS, milter=f"unix:{folder}/milter").teach_samples() as daemon,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as load,
    ):
        dns.delay = DELAY
        for title in ("New senders", "Known senders"):
            report.heading(title)
            asked, cpu = len(dns.asked), harness.cpu_seconds(daemon.process.pid)
            seconds = load.submit(replay, str(daemon.milter), messages).result()
            report.ratio("Messages a second", count / seconds, TARGET, "", at_least=1)
            report.figure(
                "CPU a message", (harness.cpu_seconds(daemon.process.pid) - cpu) * 1000 / count, "ms"
            )
            report.figure("Queries a message", (len(dns.asked) - asked) / count, "")
        passed = daemon.metric("spamd_sender_results_total", check="dmarc", result="pass")
        report.heading("Both")
        report.ratio("Messages that passed DMARC", passed, 2 * count, "", at_least=1)
        report.heading("A silent resolver, against DNS off")
        dns.silent = ("",)
        wait_until(
            lambda: deliver(daemon.milter, samples.ham()) and daemon.metric("spamd_dns_resolver_silent")
        )
        silent = load.submit(replay, str(daemon.milter), messages).result()
        daemon.reload("[dns]\nenabled = false\n")
        off = load.submit(replay, str(daemon.milter), messages).result()
        report.ratio("Messages a second", count / silent, count / off, "", at_least=0.9)
        harness.require_scores(daemon)
    report.finish()


if __name__ == "__main__":
    main()
