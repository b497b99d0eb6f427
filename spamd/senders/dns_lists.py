"""Asks DNS lists (RFC 5782) about addresses and domains, and tests whether a list can be believed."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spamd.config.dns import DnsList
from spamd.mail.domains import registered
from spamd.senders.answers import Kind
from spamd.senders.authentication import Listed, Listing, ascii_domain
from spamd.senders.lookups import DnsError, Lookups
from spamd.senders.relays import backwards, public
from spamd.senders.resolver import ask_afresh

#: For the client, for the sender's domains, and for the links, each.
MAX_QUERIES = 40
_TEST_TIMEOUT = 5
_NEVER_LISTED = {"ip": "1.0.0.127", "domain": "invalid"}
_ALWAYS_LISTED = {"ip": ("2.0.0.127",), "domain": ("test", "2.0.0.127")}


class Fault(NamedTuple):
    problem: str
    #: False if the list did not answer at all, which may pass at any moment.
    answered: bool = True


def listable(hosts: Iterable[str]) -> tuple[str, ...]:
    """Return the registered domain of each host, once. An address is none."""
    domains = dict.fromkeys(registered(ascii_domain(host)) for host in hosts)
    return tuple(domain for domain in domains if "." in domain and not domain[-1].isdigit())


def check(
    lists: Sequence[DnsList], kind: Listed, entries: Sequence[str], dns: Lookups
) -> tuple[Listing, ...]:
    asked = [(one, entry, f"{_key(entry)}.{one.zone}") for entry in entries for one in lists]
    # A list that dies answers yes to everything, and must not be believed until its next test.
    controls = {one.zone: f"{_NEVER_LISTED[one.kind]}.{one.zone}" for one in lists}
    dns.start([*controls.values(), *(name for _, _, name in asked)], Kind.A)
    listings = []
    for one, entry, name in asked:
        with contextlib.suppress(DnsError):
            codes = [code for code in dns.records(name, Kind.A) if _counts(code, one)]
            if codes and not dns.records(controls[one.zone], Kind.A):
                listings.append(Listing(one.name, kind, entry, min(codes), one.allow))
    return tuple(listings)


def fault_of(one: DnsList, servers: Sequence[str]) -> Fault | None:
    """Ask a list for the entry that none may have, and for the one that each must have."""
    keys = (_NEVER_LISTED[one.kind], *([one.test] if one.test else _ALWAYS_LISTED[one.kind]))
    never, *always = ask_afresh(servers, [(f"{key}.{one.zone}", Kind.A) for key in keys], _TEST_TIMEOUT)
    codes = [code for answer in (never, *always) for code in answer.records]
    if refusals := [code for code in codes if _is_error(code)]:
        return Fault(f"it answers {refusals[0]}, which is no listing: it refuses this resolver, or is closed")
    if never.records:
        return Fault("it lists everything, as a list does that is closed or refuses this resolver")
    if never.failed or (not codes and any(answer.failed for answer in always)):
        return Fault("it does not answer", answered=False)
    return None if codes else Fault(f"it lacks its test entry, {keys[1]}.{one.name}")


def _key(entry: str) -> str:
    address = public(entry) if ":" in entry or entry[-1].isdigit() else None
    return backwards(address) if address else entry


def _counts(code: str, one: DnsList) -> bool:
    return not _is_error(code) and (not one.codes or any(wanted.holds(code) for wanted in one.codes))


def _is_error(code: str) -> bool:
    """Spamhaus refuses with 127.255.255.x, URIBL and SURBL with 127.0.0.1, and DNSWL with 127.0.0.255."""
    refused = code.startswith("127.255.255.") or code in ("127.0.0.1", "127.0.0.255")
    return refused or not code.startswith("127.")
