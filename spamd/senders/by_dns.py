"""Runs the sender checks of one message, each as soon as what it needs is known."""

from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace
from prometheus_client import Counter

from spamd.config import Settings
from spamd.config.dns import DnsList
from spamd.mail.abridge import abridge_header
from spamd.mail.domains import of_link
from spamd.senders import dmarc, dns_lists, hostnames, spf
from spamd.senders.authentication import Authentication, Listed, Listing, Result
from spamd.senders.lookups import Check, Deadline, harmless
from spamd.senders.relays import Client, is_outside, normalised
from spamd.senders.signed_message import SignedMessage
from spamd.senders.syntax import author_domains
from spamd.senders.verification import MAX_HEADER, Verification
from spamd.senders.watchdog import Watchdog

RESULTS = Counter("spamd_sender_results", "Results of our own sender checks.", ["check", "result"])
_counter = cache(RESULTS.labels)

WAIT = 2.0
MAX_AUTHORS = 3

_NO_NAMES = hostnames.Hostnames()
_Asked = Check[tuple[Listing, ...]]


class VerificationByDns(Verification):
    def __init__(
        self,
        settings: Settings,
        client: Client | None,
        watchdog: Watchdog,
        before_waiting: Callable[[], None],
    ) -> None:
        super().__init__(settings, client)
        self._watchdog, self._start = watchdog, watchdog.checks.start
        self._domain_lists = watchdog.lists("domain")
        self._link_lists = tuple(one for one in self._domain_lists if not one.allow)
        self.checks_links = bool(self._link_lists)
        self._wait = min(WAIT, settings.daemon.deadline / 2)
        # Links come last, and a sender whose own DNS is slow must not use up their time.
        self._deadline = Deadline(self._wait * (0.75 if self.checks_links else 1), before_waiting)
        self._hostnames: Check[hostnames.Hostnames] | None = None
        self._spf: Check[Result] | None = None
        self._spf_domain = ""
        self._listings: list[_Asked] = []
        self._signed: SignedMessage | None = None
        if client and is_outside(client.address, settings.site.relays):
            self._check_client(normalised(client))

    def header(self, head: bytes, own_received: bool) -> None:
        head = abridge_header(head) if len(head) > MAX_HEADER else head
        super().header(head, own_received)
        with harmless():
            self._check_header(head)

    def body(self, chunk: bytes) -> None:
        if self._signed:
            self._signed.body(chunk)

    def result(self) -> Authentication:
        if self._signed:
            with harmless():
                return self._result(self._signed)
        return super().result()

    def listed_links(self, links: Sequence[str]) -> tuple[Listing, ...]:
        asked = self._ask_lists(self._link_lists, Listed.LINK, dns_lists.listable(map(of_link, links)))
        self._deadline.seconds = self._wait
        return tuple(hit for check in asked for hit in check.result(self._deadline))

    def _check_header(self, head: bytes) -> None:
        if not self._client:
            self._hostnames, self._spf, self._spf_domain, self._listings = None, None, "", []
        elif not self._hostnames:
            self._check_client(self._client)
        self._authors = author_domains(head)
        del self._authors[MAX_AUTHORS - 1 : -1]  # Mail programs show the first or the last.
        for author in self._authors:
            self._dmarc(author, ())
        if self._domain_lists:
            domains = dns_lists.listable([*self._authors, self._spf_domain])
            self._listings += self._ask_lists(self._domain_lists, Listed.SENDER, domains)
        self._signed = SignedMessage(self._watchdog.checks, head, self._authors)
        self.reads_body = self._signed.reads_body

    def _result(self, signed: SignedMessage) -> Authentication:
        deadline = self._deadline
        signed.end()
        spf_result = self._spf.result(deadline) if self._spf else Result.UNKNOWN
        dkim_result, signatures = signed.signatures(deadline)
        signers = [dmarc.Identifier("adkim", *signature) for signature in signatures]
        worst = self._worst((dmarc.Identifier("aspf", self._spf_domain, spf_result), *signers), deadline)
        chain = signed.chain(deadline)
        names = self._hostnames.result(deadline) if self._hostnames else _NO_NAMES
        found = Authentication(
            client=self._client.address if self._client else "",
            spf=spf_result,
            spf_domain=self._spf_domain,
            dkim=dkim_result,
            signers=tuple(dict.fromkeys(one.domain for one in signers if one.result is Result.PASS)),
            dmarc=worst.result,
            dmarc_domain=worst.domain,
            policy=worst.policy,
            arc=chain.result,
            sealer=chain.sealer,
            attested=chain.attested,
            reverse_dns=names.reverse_dns,
            hostname=names.hostname,
            helo=names.helo,
            undecided=tuple(one.domain for one in signers if one.result is Result.UNKNOWN),
        )
        listings = [hit for check in self._listings for hit in check.result(deadline) if _earned(hit, found)]
        for name, result in (
            ("spf", found.spf),
            ("dkim", found.dkim),
            ("dmarc", found.dmarc),
            ("arc", found.arc),
        ):
            _counter(name, result).inc()
        return replace(found, listings=tuple(listings)) if listings else found

    def _check_client(self, client: Client) -> None:
        address, helo, sender = client
        self._hostnames = self._start(hostnames.check, (address, helo), _NO_NAMES, hostnames.MAX_QUERIES)
        if sender or (sender is not None and helo is not None):
            self._spf_domain = spf.identity(sender, helo or "")
            self._spf = self._start(spf.check, (address, sender, helo or ""), Result.UNKNOWN, spf.MAX_QUERIES)
        self._listings += self._ask_lists(self._watchdog.lists("ip"), Listed.CLIENT, (address,))

    def _ask_lists(self, lists: tuple[DnsList, ...], kind: Listed, entries: tuple[str, ...]) -> list[_Asked]:
        if not (lists and entries):
            return []
        return [self._start(dns_lists.check, (lists, kind, entries), (), dns_lists.MAX_QUERIES)]

    def _dmarc(self, author: str, identifiers: tuple[dmarc.Identifier, ...]) -> Check[dmarc.Dmarc]:
        unknown = dmarc.Dmarc(Result.UNKNOWN, author)
        return self._start(dmarc.check, (author, identifiers), unknown, dmarc.MAX_QUERIES)

    def _worst(self, identifiers: tuple[dmarc.Identifier, ...], deadline: Deadline) -> dmarc.Dmarc:
        checks = [self._dmarc(author, identifiers) for author in self._authors]
        results = [check.result(deadline) for check in checks]
        return max(results, key=dmarc.Dmarc.severity, default=dmarc.Dmarc(Result.NONE))


def _earned(listing: Listing, found: Authentication) -> bool:
    """Anyone can name a good domain, so an allow list speaks only for one that is proved."""
    return not listing.allow or listing.kind is Listed.CLIENT or found.proves(listing.entry)
