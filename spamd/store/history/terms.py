"""The terms under which a record is indexed. A search asks for records that have some of them."""

from functools import lru_cache

from spamd.mail import addresses
from spamd.store.history.record import Record

DISPUTED, OUTGOING = "disputed", "outgoing"


def of_record(record: Record) -> set[str]:
    terms = {
        of_verdict(record.verdict),
        of_digest(record.digest),
        of_name(record.queue_id),
        of_name(record.message_id),
        of_client(record.client),
        *_of_address("from", record.sender),
    }
    if record.mail_from != record.sender:
        terms.update(_of_address("from", record.mail_from))
    for recipient in record.recipients:
        terms.update(_of_address("to", recipient))
    if record.delivery:
        terms.add(of_client(record.delivery.client))
    if record.login:
        terms.add(of_party("from", record.login))
    if record.outgoing:
        terms.add(OUTGOING)
    if record.disputed:
        terms.add(DISPUTED)
    return terms


def of_verdict(verdict: str) -> str:
    return f"verdict {verdict}"


def of_digest(digest: bytes) -> str:
    return f"digest {digest.hex()}"


def of_name(name: str) -> str:
    """A queue id or a Message-ID."""
    return f"name {addresses.bare(name)}"


def of_client(address: str) -> str:
    return f"client {address}"


def of_party(side: str, party: str) -> str:
    """`side` is `from` or `to`. `party` is an address, a user name, or a domain with an @ before it."""
    return f"{side} {addresses.canonical(party)}"


@lru_cache(maxsize=4096)
def _of_address(side: str, address: str) -> list[str]:
    """The address, its domain with each parent but the top level, and a user name that has a dot."""
    user, domain = addresses.mailbox(address)
    found = [f"{side} {user}@{domain}" if domain else f"{side} {user}"]
    if "." in user:
        found.append(f"{side} {user}")
    while "." in domain:
        found.append(f"{side} @{domain}")
        domain = domain.partition(".")[2]
    return found
