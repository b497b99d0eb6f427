"""Turns a message's authentication and its sender's standing into the checks that found something.

Lists and forwarders break SPF and DKIM through no fault of the author. So a failure is excused where the
mail came a way that has standing. An excuse never makes the sender authenticated.
"""

from collections.abc import Callable, Iterator, Sequence

from spamd.config.site import Site
from spamd.mail import domains
from spamd.mail.delivery import Delivery
from spamd.mail.parse import Mail
from spamd.mail.webmail import is_webmail
from spamd.model.sender_checks import Check
from spamd.senders import identities, impersonation
from spamd.senders.authentication import Authentication, Listed, Policy, Result, ascii_domain, related
from spamd.senders.standing import Standing

_BY_POLICY = {
    Policy.REJECT: Check.DMARC_REJECT,
    Policy.QUARANTINE: Check.DMARC_QUARANTINE,
    Policy.NONE: Check.DMARC_FAIL,
}
_BY_LISTING = {
    Listed.CLIENT: Check.CLIENT_LISTED,
    Listed.SENDER: Check.SENDER_LISTED,
    Listed.LINK: Check.LINK_LISTED,
}
_SPF_FAILURES = (Result.FAIL, Result.SOFTFAIL)


def assess(
    mail: Mail, results: Authentication, standing: Standing, site: Site, is_correspondent: Callable[[], bool]
) -> Delivery | None:
    """None where nothing is known of the delivery. `is_correspondent`: the site has written to the From."""
    sender = _Sender(mail, results, standing)
    checks = [*sender.failures(), *sender.listings(), *sender.history()]
    if site.domains or site.protected_names:
        checks += sender.impersonations(site, is_correspondent)
    if not (checks or results.client or sender.authenticated):
        return None
    return Delivery(
        results.client, sender.authenticated, tuple(one.value for one in checks), sender.identities
    )


class _Sender:
    def __init__(self, mail: Mail, results: Authentication, standing: Standing) -> None:
        self.mail, self.results, self.standing = mail, results, standing
        self.host = ascii_domain(mail.sender.rpartition("@")[2])
        self.name = identities.of_address(mail.sender)
        self.authenticated = results.proves(self.host)
        own = [self.name] if self.authenticated else []
        if results.client and self.name and (not self.authenticated or results.spf in _SPF_FAILURES):
            own.append(identities.of_route(self.name, results.client))
        carriers = list(self._carriers())
        self.identities = (*own, *(identity for identity, _ in carriers))
        self.has_standing = any(map(standing.is_good, own))
        self.excused = self.has_standing or any(
            standing.is_good(identity) or standing.is_good(domain) for identity, domain in carriers
        )
        self.failed = results.dmarc is Result.FAIL

    def _carriers(self) -> Iterator[tuple[str, str]]:
        """The list or the ARC sealer that provably passed it on, and its domain where that speaks for it."""
        results = self.results
        if list_id := identities.list_id(self.mail):
            proven = (*results.signers, *[results.spf_domain] * (results.spf is Result.PASS))
            for domain in dict.fromkeys(map(domains.registered, proven[-3:])):
                yield identities.of_list(self.mail, domain), domain if related(list_id, domain) else ""
        if results.arc is Result.PASS and results.attests(self.host):
            yield f"sealed by {results.sealer}", domains.registered(results.sealer)

    def failures(self) -> Iterator[Check]:
        results = self.results
        if self.excused or (
            results.client and identities.network(results.client) in self.standing.forwarders
        ):
            return
        if self.failed:
            yield _BY_POLICY[results.policy]
        elif results.spf in _SPF_FAILURES and not self.authenticated:
            yield Check.SPF_FAIL
        if results.reverse_dns in (Result.NONE, Result.FAIL):
            yield Check.NO_REVERSE_DNS
        if results.helo in (Result.NONE, Result.FAIL):
            yield Check.BAD_HELO

    def listings(self) -> Iterator[Check]:
        found = set()
        for listing in self.results.listings:
            if not listing.allow:
                found.add(_BY_LISTING[listing.kind])
            elif listing.kind is Listed.CLIENT or (
                listing.kind is Listed.SENDER and self.results.proves(listing.entry)
            ):
                found.add(Check.ALLOW_LISTED)
        return iter(sorted(found))

    def history(self) -> Iterator[Check]:
        mail, standing = self.mail, self.standing
        if self.authenticated and standing.is_bad(self.name):
            yield Check.BAD_STANDING
            return
        if self.has_standing and not self.failed:
            yield Check.GOOD_STANDING
        if mail.report and mail.returned_id and standing.has_sent(mail.returned_id):
            yield Check.OWN_BOUNCE
        elif any(map(standing.has_sent, mail.references)) and (self.excused or not self.failed):
            yield Check.REPLY
        elif mail.report and mail.returned_id and standing.sent:
            yield Check.BACKSCATTER

    def impersonations(self, site: Site, is_correspondent: Callable[[], bool]) -> Iterator[Check]:
        own = site.domains
        if self.excused:
            pass
        elif any(f".{self.host}".endswith(f".{domain}") for domain in own):
            if self._is_disproved():
                yield Check.OWN_DOMAIN
        elif not is_correspondent() or self._is_disproved(with_records=True):
            if self._is_look_alike(own):
                yield Check.LOOK_ALIKE
            shown = (
                self.mail.fields.get("from", "").rpartition("<")[0]
                or self.mail.fields.get("from", "").partition("(")[2]
            )
            if impersonation.has_name(shown, site.protected_names):
                yield Check.PROTECTED_NAME
        reply_to = identities.of_address(identities.last_address(self.mail.fields.get("reply-to", "")))
        if reply_to not in ("", self.name, *own) and not identities.list_id(self.mail):
            yield Check.REPLY_ELSEWHERE

    def _is_disproved(self, with_records: bool = False) -> bool:
        """Whether the checks ran, and nothing spoke for the From. Strangers' domains may publish nothing."""
        results = self.results
        if self.authenticated or self.failed:
            return self.failed
        if with_records:
            return results.spf in _SPF_FAILURES
        return results.disproves(self.host)

    def _is_look_alike(self, own: Sequence[str]) -> bool:
        domain, regulars = domains.registered(self.host), self.standing.regulars
        if not domain or is_webmail(domain):
            return False
        own_domains = set(map(domains.registered, own))
        if domain in own_domains:
            return False
        targets = own_domains if domain in regulars else own_domains | regulars.near(self.host, domain)
        return any(impersonation.imitates(self.host, domain, real) for real in targets)
