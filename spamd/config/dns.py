"""Settings of the DNS lookups behind the sender checks."""

import re
from ipaddress import ip_address
from typing import Literal, Self

from spamd.config.section import Network, Section


class NameServer(str):
    """An IP address, with a port if that is not 53: `192.0.2.1`, `127.0.0.1:5353` or `[::1]:5353`."""

    _WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+))(?::(\d{1,5}))?")

    def __new__(cls, text: str) -> Self:
        match = cls._WITH_PORT.fullmatch(text := text.strip())
        host, port = (match[1] or match[2], int(match[3] or 53)) if match else (text, 53)
        try:
            address = ip_address(host)
        except ValueError:
            address = None
        if not address or not 0 < port < 65536:
            raise ValueError(f"{text!r} is not a DNS server: write an IP address, ADDRESS:PORT or [::1]:PORT")
        return super().__new__(cls, f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}")


class Zone(str):
    """A DNS name, in lower case and without its last dot."""

    def __new__(cls, text: str) -> Self:
        name = text.strip().strip(".").lower()
        if len(name) > 180 or not re.fullmatch(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*", name):
            raise ValueError(f"{text!r} is not a DNS name, such as bl.example")
        return super().__new__(cls, name)


class DnsList(Section, frozen=True):
    #: The list's DNS zone.
    zone: Zone
    #: `ip` lists clients. `domain` lists the domains of senders and links.
    kind: Literal["ip", "domain"] = "ip"
    #: True for a list of good senders.
    allow: bool = False
    #: The answers that count, such as "127.0.0.2" or "127.0.0.4/30". Unset, all do, except error codes.
    codes: tuple[Network, ...] = ()
    #: A domain that this list always holds, if it lacks the usual test entry.
    test: Zone | None = None

    @property
    def name(self) -> str:
        """The zone as it is shown. Paid lists have the customer's secret key in front."""
        return re.sub(r"^[a-z0-9]{20,}\.", "", self.zone)


class Dns(Section, frozen=True):
    #: False turns off every DNS query, and with them our own SPF, DKIM, DMARC and ARC checks and the lists.
    enabled: bool = True
    #: The resolvers to ask, such as "127.0.0.1:5353". Unset, they are the system's.
    servers: tuple[NameServer, ...] = ()
    #: The DNS lists to ask, each in a `[[dns.lists]]` table.
    lists: tuple[DnsList, ...] = ()
