"""What the sections of the settings are made of."""

import re
from ipaddress import ip_address, ip_network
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
        match = cls._FORM.fullmatch(text)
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
        self._range = ip_network(text, strict=False)

    def holds(self, address: str) -> bool:
        try:
            client = ip_address(address)
        except ValueError:
            return False
        return (getattr(client, "ipv4_mapped", None) or client) in self._range
