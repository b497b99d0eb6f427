"""Finds the allow or block entry that decides a message. `[exempt]` is a few more allow entries.

For each recipient the narrowest scope wins (user, domain, site), and then the narrowest sender (address,
subdomain, domain, network). An entry decides only if every recipient gets the same answer.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from ipaddress import ip_network
from typing import NamedTuple

from spamd.config.section import Network, ip_of
from spamd.config.site import Exempt
from spamd.filter.envelope import Envelope
from spamd.labels import DecidedBy, Verdict
from spamd.mail.addresses import bare, canonical, mailbox, with_parents
from spamd.mail.parse import Mail
from spamd.store.lists import SITE, Entry, Kind

#: The sender of the entries that `exempt.recipients` makes.
_ANYONE = "anyone"


class Match(NamedTuple):
    entry: Entry
    decided_by: DecidedBy = DecidedBy.LIST

    @property
    def verdict(self) -> Verdict:
        return Verdict.ALLOWED if self.entry.kind is Kind.ALLOW else Verdict.SPAM

    @property
    def rule(self) -> str:
        """The entry in words, as the history keeps it."""
        entry = self.entry
        return f"{entry.kind} {entry.sender.removeprefix('@')}{f' for {entry.scope}' if entry.scope else ''}"


class Lists:
    """Entries, arranged so that a match takes the same time however many there are."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.by_scope: dict[str, dict[str, Entry]] = {}
        #: The IP versions and prefix lengths that any entry has.
        self.prefixes: set[tuple[int, int]] = set()
        for entry in entries:
            self.by_scope.setdefault(entry.scope, {})[entry.sender] = entry
            if "/" in entry.sender and "@" not in entry.sender:
                network = ip_network(entry.sender)
                self.prefixes.add((network.version, network.prefixlen))


NO_LISTS = Lists()


def match(
    lists: Lists, mail: Mail, envelope: Envelope, exempt: Exempt, usual_network: bool = False
) -> Match | None:
    """`usual_network` says that the mail comes from a network that the sender's earlier mail came from."""
    configured = _exempt_lists(exempt)
    if not (lists.by_scope or configured.by_scope):
        return None
    origin = _Origin(mail, envelope, usual_network, lists.prefixes | configured.prefixes)
    scopes = [scopes_of(recipient) for recipient in envelope.recipients] or [[SITE]]
    # Or a sender could get past a block entry by adding the postmaster to the recipients.
    if not all(any(scope in configured.by_scope for scope in some[:-1]) for some in scopes):
        origin.senders.remove((_ANYONE, None))
    found = [next(origin.matches(lists, configured, some), None) for some in scopes]
    if not all(found) or len({one.entry.kind for one in found if one}) > 1:
        return None
    # It is refused only if it is to be refused for everyone.
    return min(filter(None, found), key=lambda one: one.entry.reject)


def is_exempt_recipient(address: str, exempt: Exempt) -> bool:
    return any(scope in _exempt_lists(exempt).by_scope for scope in scopes_of(address)[:-1])


def scopes_of(recipient: str) -> list[str]:
    """The narrowest first."""
    user, domain = mailbox(recipient)
    return [
        bare(recipient) if domain else f"{user}@",
        f"{user}@{domain}",
        f"{user}@",
        domain or f"{user}@",
        SITE,
    ]


def names_of(address: str) -> list[str]:
    """Each sender that an entry could name to cover this address, the narrowest first."""
    domain = mailbox(address)[1]
    return [bare(address), canonical(address), f"@{domain}", *with_parents(domain)] if domain else []


class _Origin:
    """Who sent a message, by each name that an entry could give, and whether that can be believed."""

    def __init__(self, mail: Mail, envelope: Envelope, usual: bool, prefixes: set[tuple[int, int]]) -> None:
        delivery = mail.delivery
        self._clients = list(filter(None, (delivery.client if delivery else None, envelope.client)))
        self._believed = usual or bool(delivery and delivery.authenticated)
        #: Each name, with whether it is that of From, of MAIL FROM, or (None) needs no proof.
        self.senders: list[tuple[str, bool | None]] = [
            *((name, True) for name in names_of(mail.sender)),
            *((name, False) for name in names_of(envelope.sender or "")),
            *((name, None) for name in (*_networks(self._clients, prefixes), _ANYONE)),
        ]

    def matches(self, lists: Lists, configured: Lists, scopes: Sequence[str]) -> Iterator[Match]:
        for scope in scopes:
            sources = [
                (entries, decided_by)
                for source, decided_by in ((lists, DecidedBy.LIST), (configured, DecidedBy.EXEMPT))
                if (entries := source.by_scope.get(scope))
            ]
            for name, in_from in self.senders if sources else ():
                for entries, decided_by in sources:
                    if (entry := entries.get(name)) and self._holds(entry, in_from):
                        yield Match(entry, decided_by)

    def _holds(self, entry: Entry, in_from: bool | None) -> bool:
        if entry.expires and entry.expires <= datetime.now(UTC):
            return False
        if entry.kind is Kind.BLOCK or in_from is None:
            return True
        return in_from and (self._believed or is_from(entry.networks, self._clients))


def is_from(networks: Iterable[str], clients: Sequence[str]) -> bool:
    return any(Network(network).holds(client) for network in networks for client in clients)


def _networks(clients: Sequence[str], prefixes: set[tuple[int, int]]) -> Iterator[str]:
    for address in filter(None, map(ip_of, dict.fromkeys(clients))) if prefixes else ():
        for version, length in sorted(prefixes, reverse=True):
            if version == address.version:
                yield str(ip_network((address, length), strict=False))


@lru_cache(maxsize=2)
def _exempt_lists(exempt: Exempt) -> Lists:
    return Lists(exempt_entries(exempt))


def exempt_entries(exempt: Exempt) -> list[Entry]:
    """A domain under `[exempt]` does not take in its subdomains, which an @ before it says."""
    senders = [str(network.range) for network in exempt.networks]
    senders += [name if "@" in name else f"@{name}" for name in exempt.senders]
    for_recipients = [Entry(Kind.ALLOW, _ANYONE, scope) for scope in exempt.recipients]
    return [Entry(Kind.ALLOW, sender) for sender in senders] + for_recipients
