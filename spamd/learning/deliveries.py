"""How a message came, and for which address: from its history record, or else from its header. No I/O."""

import re
from collections.abc import Sequence
from email.utils import getaddresses

from msgspec.structs import replace

from spamd.config.site import Site
from spamd.mail.addresses import canonical, mailbox
from spamd.mail.headers import field_pattern, values
from spamd.mail.parse import Mail
from spamd.senders import relays
from spamd.store.history.record import Record

_FOR = re.compile(r"(?i)\bfor <?([^\s<>;]{1,64}@[^\s<>;]{1,255})")
#: Received fields further down are taken to be the sender's.
_OWN_HOPS = 5
_MAX_FIELD = 1000


def with_delivery(mail: Mail, records: Sequence[Record]) -> Mail:
    """The first delivery counts, since anyone who has seen a mail can send it again."""
    incoming = [record for record in records if record.delivery and not record.outgoing]
    if mail.delivery or not mail.sender or not incoming:
        return mail
    return replace(mail, delivery=min(incoming, key=lambda record: record.time).delivery)


def client_of(mail: Mail, header: bytes, site: Site) -> str:
    """The public address that it came from, or nothing."""
    return mail.delivery.client if mail.delivery else _own_hops(header, site)[1]


def login_addresses(user: str, site: Site) -> dict[str, bool]:
    """What an account's name alone says of its address. As below, each comes with whether it is certain."""
    if "@" in user:
        return {canonical(user): True}
    return {canonical(f"{user}@{site.domains[0]}"): False} if len(site.domains) == 1 else {}


def recipients_of(user: str, header: bytes, records: Sequence[Record], site: Site) -> dict[str, bool]:
    """The addresses by which a message reached this account. Only the site's own trace fields are certain."""
    first_hop = field_pattern("received").search(header)
    top = header[: first_hop.start()] if first_hop else header
    traced = values(top, "delivered-to", "x-original-to", "envelope-to")
    traced += [found for received in _own_hops(header, site)[0] for found in _FOR.findall(received)]
    enveloped = {to for record in records if not record.outgoing for to in record.recipients}
    shown = {
        address for _, address in getaddresses([one[:_MAX_FIELD] for one in values(header, "to", "cc")[:2]])
    }
    guessed = [to for to in enveloped or shown if mailbox(to) == mailbox(f"{user}@{mailbox(to)[1]}")]
    if len(sole := enveloped or (set() if traced else shown)) == 1:
        guessed += sole
    found = dict.fromkeys(map(canonical, guessed), False) | dict.fromkeys(map(canonical, traced[:10]), True)
    return {to: certain for to, certain in found.items() if "@" in to and to.isprintable() and len(to) <= 254}


def _own_hops(header: bytes, site: Site) -> tuple[list[str], str]:
    """The Received fields down to the one that names an outside client, and that client."""
    hops = [received[:_MAX_FIELD] for received in values(header, "received")[:_OWN_HOPS]]
    for count, received in enumerate(hops, 1):
        if (client := relays.client_in(received)) and relays.is_outside(client.address, site.relays):
            return hops[:count], str(relays.public(client.address))
    return hops[:2], ""
