"""Checks the client's two names: the one in reverse DNS, and the one that it gave in HELO."""

import contextlib
from typing import NamedTuple

from spamd.senders.answers import Kind, is_name
from spamd.senders.authentication import Result, ascii_domain, related
from spamd.senders.lookups import DnsError, Lookups
from spamd.senders.relays import backwards, public

MAX_NAMES = 4
MAX_QUERIES = MAX_NAMES + 2


class Hostnames(NamedTuple):
    reverse_dns: Result = Result.UNKNOWN
    hostname: str = ""
    helo: Result = Result.UNKNOWN


def check(client: str, helo: str | None, dns: Lookups) -> Hostnames:
    address = public(client)
    assert address
    kind, zone = (Kind.A, "in-addr.arpa") if address.version == 4 else (Kind.AAAA, "ip6.arpa")
    greeting = ascii_domain(helo or "")
    if _is_host(greeting):
        dns.start([greeting], kind)
    found = Hostnames()
    with contextlib.suppress(DnsError):
        names = dns.records(f"{backwards(address)}.{zone}", Kind.PTR)
        dns.start(names[:MAX_NAMES], kind)
        name = next((name for name in names[:MAX_NAMES] if _leads_to(client, name, kind, dns)), "")
        if name or len(names) <= MAX_NAMES:
            found = Hostnames(Result.PASS if name else Result.FAIL if names else Result.NONE, name)
    with contextlib.suppress(DnsError):
        if helo is not None:
            found = found._replace(helo=_helo(client, greeting, found.hostname, kind, dns))
    return found


def _helo(client: str, name: str, hostname: str, kind: Kind, dns: Lookups) -> Result:
    if name.startswith("["):
        is_own = public(name.strip("[]").removeprefix("ipv6:")) == public(client)
        return Result.NEUTRAL if is_own else Result.FAIL
    if not _is_host(name):
        return Result.FAIL
    if (hostname and related(name, hostname)) or _leads_to(client, name, kind, dns):
        return Result.PASS
    return Result.NEUTRAL if dns.records(name, kind) else Result.NONE


def _is_host(name: str) -> bool:
    return "." in name and is_name(name) and not name.rpartition(".")[2].isdigit()


def _leads_to(client: str, name: str, kind: Kind, dns: Lookups) -> bool:
    return public(client) in map(public, dns.records(name, kind))
