"""How a message came, and for which address: from its history record, or else from its header. No I/O."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from spamd.config.site import Site
from spamd.mail.addresses import canonical, mailbox
from spamd.mail.headers import field_spans, values
from spamd.mail.parse import Mail
from spamd.senders import relays
from spamd.store.history.record import Record

_ADDRESS = re.compile(r'[^\s<>(),;:"@]{1,64}@[^\s<>(),;:"@]{1,189}')
_FOR = re.compile(rf"(?i)\bfor <?({_ADDRESS.pattern})")
#: Received fields further down are taken to be the sender's.
_OWN_HOPS = 5
_MAX_FIELD, _MAX_ADDRESS = 1000, 254


def with_delivery(mail: Mail, records: Sequence[Record]) -> Mail:
    """The first delivery counts, since anyone who has seen a mail can send it again."""
    incoming = [record for record in records if record.delivery and not record.outgoing]
    if mail.delivery or not mail.sender or not incoming:
        return mail
    return replace(mail, delivery=min(incoming, key=lambda record: record.time).delivery)


def client_of(mail: Mail, header: bytes, site: Site) -> str:
    """The public address that it came from, or nothing."""
    return mail.delivery.client if mail.delivery else _own_hops(header, site)[1]


def named_after(user: str, headers: Iterable[bytes], site: Site) -> dict[str, bool]:
    """The addresses that an account's name points to, each with whether that is certain."""
    name, domain = mailbox(user)
    if domain:
        return _addresses([user], certain=True)
    shown = [to for header in headers for to in _shown(header) if mailbox(to)[0] == name]
    ours = [to for to in shown if not site.domains or mailbox(to)[1] in site.domains]
    return _addresses([f"{name}@{site.domains[0]}"] if len(site.domains) == 1 else ours, certain=False)


def recipients_of(user: str, header: bytes, records: Sequence[Record], site: Site) -> dict[str, bool]:
    """The addresses by which a message reached this account. Only the site's own trace fields are certain."""
    first_hop = next(field_spans(header, "received"), None)
    top = header[: first_hop.start] if first_hop else header
    traced = values(top, "delivered-to", "x-original-to", "envelope-to")
    traced += [found for received in _own_hops(header, site)[0] for found in _FOR.findall(received)]
    others = {to for record in records if not record.outgoing for to in record.recipients}
    others = others or (set() if traced else _shown(header))
    guessed = [to for to in others if len(others) == 1 or mailbox(to)[0] == user.lower()]
    return _addresses(guessed, certain=False) | _addresses(traced[: 2 * _OWN_HOPS], certain=True)


def _shown(header: bytes) -> set[str]:
    return {
        to.lower()
        for field in values(header, "to", "cc")[:2]
        for to in _ADDRESS.findall(field, 0, _MAX_FIELD)
    }


def _addresses(found: Iterable[str], certain: bool) -> dict[str, bool]:
    return {
        canonical(to): certain for to in found if "@" in to and to.isprintable() and len(to) <= _MAX_ADDRESS
    }


def _own_hops(header: bytes, site: Site) -> tuple[list[str], str]:
    """The Received fields down to the one that names an outside client, and that client."""
    hops = [received[:_MAX_FIELD] for received in values(header, "received")[:_OWN_HOPS]]
    for count, received in enumerate(hops, 1):
        if (client := relays.client_in(received)) and relays.is_outside(client.address, site.relays):
            return hops[:count], str(relays.public(client.address))
    return hops[:2], ""
