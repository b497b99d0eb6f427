"""What the sections of the settings are made of."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the config file.

    A `Path` field is relative to that file. A field of any other plain class is made by calling the
    class on the text. A ValueError, from there or from `__post_init__`, is shown with the key's name.
    """


class Address(str):
    """A socket: `unix:PATH` or `inet:HOST:PORT`. With no host it is on loopback."""

    _FORM = re.compile(r"unix:(?P<path>.+)|inet:(?:\[?(?P<host>[\w.:-]+)\]?:)?(?P<port>\d{1,5})")
    path: str | None
    host: str
    port: int

    def __new__(cls, text: str) -> Self:
        match = cls._FORM.fullmatch(text := text.strip())
        if not match or not 0 < int(match["port"] or 1) < 65536:
            raise ValueError(f"{text!r} is not an address: write unix:PATH or inet:HOST:PORT")
        self = super().__new__(cls, text)
        self.path, self.host, self.port = match["path"], match["host"] or "127.0.0.1", int(match["port"] or 0)
        return self

    @property
    def local_host(self) -> str:
        """The host by which a program on this machine reaches it."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)


class Network(str):
    """An IP address or a range, such as `192.0.2.0/24`."""

    def __init__(self, text: str) -> None:
        try:
            self.range = ip_network(text.strip().strip("[]"), strict=False)
        except ValueError:
            raise ValueError(
                f"{text!r} is not a network: write 192.0.2.7, 192.0.2.0/24 or 2001:db8::/48"
            ) from None

    def holds(self, address: str) -> bool:
        return (client := ip_of(address)) is not None and client in self.range


def ip_of(text: str) -> IPv4Address | IPv6Address | None:
    """None if it is no IP address. An IPv4 client of an IPv6 socket is given as IPv4."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := ip_of(host)) else host.lower() == "localhost"
