"""Checks what the sender checks rest on: the resolver, each DNS list, and that the real client is known."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spamd.config import Settings
from spamd.config.dns import Dns
from spamd.config.site import Site
from spamd.doctor.findings import Finding, failed, ok, warning
from spamd.mail.domains import of_address
from spamd.senders.answers import Outcome
from spamd.senders.dns_lists import fault_of
from spamd.senders.relays import is_outside, is_relay
from spamd.senders.watchdog import probe
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.history.search import Search, search

_RECENT = 500
#: A client that brings this share of the recent mail, from this many domains, is taken for a relay.
_RELAY_SHARE, _RELAY_DOMAINS = 0.3, 10


def check(settings: Settings) -> Iterator[Finding]:
    if not settings.dns.enabled:
        yield ok("DNS is off, so spamd checks no SPF, DKIM, DMARC or list by itself")
        return
    yield from _resolver_and_lists(settings.dns)
    with History.open(settings, create=False) as history:
        recent = search(history, Search(), _RECENT)
    yield from unnamed_relays([record for record in recent if not record.outgoing], settings.site)


def _resolver_and_lists(dns: Dns) -> Iterator[Finding]:
    resolver = f"the resolver at {', '.join(dns.servers)}" if dns.servers else "the system's resolver"
    answer = probe(dns.servers)
    if answer.outcome is Outcome.SILENT:
        yield warning(
            f"{resolver} does not answer, so mail passes with no sender checks",
            "name one that does in `dns.servers`, or set `dns.enabled = false`",
        )
        return
    if answer.failed:
        yield warning(
            f"{resolver} answers, but could not look up the root of DNS",
            "let it resolve names on the internet for this host, or name another in `dns.servers`",
        )
    else:
        yield ok(f"{resolver} answers")
    for one in dns.lists:
        if fault := fault_of(one, dns.servers):
            yield failed(
                f"the list {one.name} is set aside: {fault.problem}",
                "check its `zone`, `kind` and terms of use, and ask it through a resolver of your own",
            )
        else:
            yield ok(f"the list {one.name} answers correctly")


def unnamed_relays(records: Sequence[Record], site: Site) -> Iterator[Finding]:
    """Explain where much of this mail came from a server that is not its sender's."""
    clients = [(record.delivery and record.delivery.client) or record.client for record in records]
    for client, count in Counter(clients).items():
        domains = {
            of_address(record.sender) for record, one in zip(records, clients, strict=True) if one == client
        }
        if count < _RELAY_SHARE * len(records) or len(domains) < _RELAY_DOMAINS:
            continue
        share = f"{count} of the last {len(records)} messages"
        unchecked = "so SPF and the client are not checked, and DMARC cannot fail"
        if not client:
            yield warning(
                f"no client is known for {share}, {unchecked}",
                "send XFORWARD to the proxy; with Exim, add 127.0.0.1 to `site.relays`",
            )
        elif is_outside(client, site.relays):
            yield warning(
                f"{share} came from {client}, for {len(domains)} domains, and are checked as if it sent them",
                "if it passes mail on for the site, add it to `site.relays`",
            )
        elif is_relay(client, site.relays):
            yield warning(
                f"no public client was found behind the relay {client} for {share}, {unchecked}",
                "add the servers before it to `site.relays` too, and have each write a Received field",
            )
        else:
            yield warning(
                f"{share} came from the internal address {client}, {unchecked}",
                "if it is a relay, add it to `site.relays`; if it fetches mail from mailboxes, all is well",
            )
