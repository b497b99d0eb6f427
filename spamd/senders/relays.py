"""Finds the client that handed a message to the site, behind the relays that the site names."""

import re
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import NamedTuple

from spamd.config.section import Network, ip_of
from spamd.mail.headers import value, values
from spamd.senders.syntax import without_comments

MAX_RELAYS = 20

# `ipaddress` calls these private, but no site numbers its own hosts from them.
_DOCUMENTATION = tuple(
    map(ip_network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"))
)
_IP = r"(?:IPv6:)?(?P<ip>[0-9a-f.:]{3,45})"
# The client chooses its HELO name, which may look like an address. So each form is matched from its start.
_FORMS = tuple(
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"from \S+ \(\[{_IP}\](?::\d+)? helo=(?P<helo>[^\s)]+)",  # Exim
        rf"from (?P<helo>\S+) \((?:[^\s=()]+ )?\[{_IP}\]",  # Postfix, Sendmail and most others
        rf"from \[{_IP}\](?::\d+)? (?:\((?:port=\d+ )?helo=(?P<helo>[^\s)]+)|by )",  # Exim, with no name
        rf"from \S+ \(HELO (?P<helo>[^\s)]+)\) \(\[?{_IP}\]?\)",  # qmail and Cisco
        rf"from (?P<helo>\S+) \({_IP}\) by ",  # Exchange
    )
)
_LOGGED_IN = re.compile(r"(?i)from \S+ +by \S+ +with (?:E|UTF8)SMTPS?A\b")
_LOGIN = re.compile(r"\(Authenticated sender: ([^\s()]+)\)\s+by ")
_MBOX_SEPARATOR = re.compile(rb"From ([^\s:]+) ")
_ENVELOPE_FROM = re.compile(r"\(envelope-from <?([^\s<>()]*)>?\)")


class Client(NamedTuple):
    address: str
    #: Empty if it gave none, and None where it is not known.
    helo: str | None = None
    #: MAIL FROM. Empty for a bounce, and None where it is not known.
    sender: str | None = None


@lru_cache(maxsize=4096)
def public(address: str) -> IPv4Address | IPv6Address | None:
    """Return the address, unless it is loopback, internal or no address at all."""
    parsed = ip_of(address)
    return parsed if parsed and (parsed.is_global or any(parsed in one for one in _DOCUMENTATION)) else None


def backwards(address: IPv4Address | IPv6Address) -> str:
    """Return an address as reverse DNS and the lists have it. `reverse_pointer` is ten times as slow."""
    return ".".join(map(str, address.packed[::-1]) if address.version == 4 else address.packed.hex()[::-1])


def is_relay(address: str, relays: Sequence[Network]) -> bool:
    return any(relay.holds(address) for relay in relays)


def is_outside(address: str, relays: Sequence[Network]) -> bool:
    return bool(public(address)) and not is_relay(address, relays)


def client_in(received: str) -> Client | None:
    """Return the client that an unfolded Received field names."""
    for form in _FORMS:
        if match := form.match(received):
            sender = _ENVELOPE_FROM.search(received)
            return Client(match["ip"], match["helo"] or f"[{match['ip']}]", sender[1] if sender else None)
    return None


def real_client(client: Client, head: bytes, relays: Sequence[Network], own_received: bool) -> Client | None:
    """Return the first client that is no relay, unless it is internal or a user who logged in.

    Only the Received fields of the MTA itself and of the relays are believed.
    """
    if is_relay(client.address, relays):
        for received in values(head, "received")[:MAX_RELAYS]:
            before = client_in(received)
            if not before or _logged_in(received):
                return None
            # A relay may have rewritten MAIL FROM, so the one that it noted is better.
            client = before._replace(sender=client.sender) if before.sender is None else before
            if not is_relay(client.address, relays):
                break
        else:
            return None
        if client.sender is None:
            client = client._replace(sender=_stored_sender(head))
    elif own_received and _logged_in(value(head, "received")):
        return None
    return normalised(client) if public(client.address) else None


def normalised(client: Client) -> Client:
    """With its public address in the usual spelling."""
    return Client(_spelling(client.address), client.helo, client.sender)


@lru_cache(maxsize=4096)
def _spelling(address: str) -> str:
    return str(public(address))


def login_of(client: str, head: bytes) -> str | None:
    """The name with which this client logged in, by the MTA's own Received field. None if it did not.

    It is empty where the MTA does not write the name.
    """
    received = value(head, "received")[:2000]
    named = client_in(received)
    if not (named and ip_of(named.address) == ip_of(client) and _logged_in(received)):
        return None
    return found[1] if (found := _LOGIN.search(received)) else ""


def _stored_sender(head: bytes) -> str | None:
    """Return MAIL FROM as Exim and the delivery agents note it. A sender gains nothing by forging it."""
    separator = _MBOX_SEPARATOR.match(head)
    noted = separator[1].decode(errors="replace") if separator else value(head, "return-path")
    return noted.strip("<>").replace("MAILER-DAEMON", "") if noted else None


def _logged_in(received: str) -> bool:
    return bool(_LOGGED_IN.match(without_comments(received[:2000])))
