"""Asks, with dnspython, about the names that c-ares refuses. An SPF macro makes them, as from `ann+news@`."""

import time
from collections.abc import Sequence

import dns.exception
import dns.name
import dns.resolver
from dns.nameserver import Do53Nameserver

from spamd.config.dns import NameServer
from spamd.senders.answers import FAILED, NXDOMAIN, Answer, Kind, Outcome, Question


def ask(servers: Sequence[str], question: Question, deadline: float) -> Answer:
    """Blocks until the deadline, by `time.monotonic`."""
    name, kind = question
    resolver = dns.resolver.Resolver(configure=False)
    try:
        hosts = [NameServer(server).rpartition(":") for server in servers]
        resolver.nameservers = [Do53Nameserver(host.strip("[]"), int(port)) for host, _, port in hosts]
        labels = dns.name.Name([*name.encode().split(b"."), b""])
        found = resolver.resolve(
            labels, kind.name, raise_on_no_answer=False, lifetime=deadline - time.monotonic()
        )
    except dns.resolver.NXDOMAIN:
        return NXDOMAIN
    except (dns.exception.DNSException, OSError, ValueError):
        return FAILED
    if kind is Kind.TXT:
        return Answer(Outcome.ANSWERED, tuple(b"".join(one.strings).decode("latin-1") for one in found))
    texts = (str(one.exchange if kind is Kind.MX else one) for one in found)
    return Answer(Outcome.ANSWERED, tuple(text.lower().removesuffix(".") for text in texts))
