"""SPF (RFC 7208), on pyspf, with its queries led through our own lookups."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

import spf

from spamd.senders.answers import Kind, is_name
from spamd.senders.authentication import Result
from spamd.senders.lookups import Lookups
from spamd.senders.syntax import domain_of

#: Ten terms may ask DNS, and `mx` asks again for each host.
MAX_QUERIES = 30
# pyspf takes time quadratic in a term's length. A record should fit 450 bytes.
MAX_RECORD, MAX_TERM = 8192, 500


def identity(sender: str, helo: str) -> str:
    """Return the domain that SPF is about, or nothing if that is no domain."""
    domain = domain_of(sender if "@" in sender else "" if sender else helo)
    return domain if "." in domain and is_name(domain) else ""


def check(client: str, sender: str, helo: str, dns: Lookups) -> Result:
    if not (domain := identity(sender, helo)):
        return Result.NONE
    local = sender.rpartition("@")[0][:256] or "postmaster"
    dns.records(domain, Kind.TXT)  # So that pyspf is not set up only to be abandoned.
    return Result(_Query(client, f"{local}@{domain}", helo[:256], dns).check()[0])


@lru_cache(maxsize=8192)
def _number(address: str) -> int:
    return int(ip_address(address))


class _Query(spf.query):  # type: ignore[misc]
    void_lookups: int

    def __init__(self, client: str, sender: str, helo: str, dns: Lookups) -> None:
        super().__init__(client, sender, helo)
        # pyspf splits at the first @, and a quoted local part may have one.
        self.l, _, self.o = sender.rpartition("@")
        self.d, self._dns = self.o, dns
        self._hosts: set[str] = set()  # Named by MX or PTR records.

    def dns(self, name: str, qtype: str, cnames: None = None, ignore_void: bool = False) -> list[Any]:
        name = name.lower().removesuffix(".")
        if len(name) > 253 or not all(0 < len(label) < 64 for label in name.encode().split(b".")):
            return []
        records = self._dns.records(name, Kind[qtype], odd=True)
        # The limit is on terms. pyspf also counts hosts, so three with no IPv6 address would break `mx`.
        self.void_lookups += not (records or ignore_void or name in self._hosts)
        if self.void_lookups > spf.MAX_VOID_LOOKUPS:
            raise spf.PermError("Too many void lookups")
        if qtype == "TXT":
            return [(record.encode("latin-1"),) for record in records]
        if qtype in ("MX", "PTR"):
            self._hosts.update(records)
            self._dns.start(records[: spf.MAX_MX], Kind[self.A])
        return [(0, host) for host in records] if qtype == "MX" else list(records)

    def dns_spf(self, domain: str) -> str | None:
        record: str | None = super().dns_spf(domain)
        if record and (len(record) > MAX_RECORD or max(map(len, record.split(" "))) > MAX_TERM):
            raise spf.PermError("The record is too long")
        return record

    def cidrmatch(self, ipaddrs: Sequence[str], n: int) -> bool:
        """As pyspf's, which builds two networks for each address and so takes most of its time."""
        client, host_bits = int(self.ipaddr), self.cidrmax - n
        try:
            return any(not (_number(address) ^ client) >> host_bits for address in ipaddrs)
        except ValueError as error:
            raise spf.PermError(str(error)) from None

    def get_explanation(self, spec: str) -> None:
        """We never show one, so it is not worth a query."""
