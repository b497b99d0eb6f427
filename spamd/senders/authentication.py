"""The plain results of the sender checks. What they are worth is decided elsewhere."""

from enum import StrEnum

import msgspec

from spamd.mail.domains import MAX_HOST, in_ascii, registered


class Result(StrEnum):
    #: Not checked, or DNS failed. It is never evidence.
    UNKNOWN = "unknown"
    #: There is nothing to check: no record, no signature or no name.
    NONE = "none"
    PASS = "pass"
    FAIL = "fail"
    SOFTFAIL = "softfail"
    NEUTRAL = "neutral"
    PERMERROR = "permerror"


class Policy(StrEnum):
    """What a domain asks for mail that fails DMARC, from the mildest."""

    NONE = "none"
    QUARANTINE = "quarantine"
    REJECT = "reject"


class Listed(StrEnum):
    CLIENT = "client"
    SENDER = "sender"  # The domain of From or of MAIL FROM.
    LINK = "link"


class Listing(msgspec.Struct, frozen=True, array_like=True):
    """A hit on a DNS list."""

    zone: str
    kind: Listed
    #: The address or the domain that is listed.
    entry: str
    code: str
    allow: bool = False


class Authentication(msgspec.Struct, frozen=True, array_like=True):
    """Domains are in lower case, and in ASCII as DNS has them."""

    #: The public address that the mail came from, behind the site's relays. Empty if it is not known.
    client: str = ""
    spf: Result = Result.UNKNOWN
    #: The domain of MAIL FROM, or for a bounce the HELO name.
    spf_domain: str = ""
    #: `pass` if any signature passes.
    dkim: Result = Result.UNKNOWN
    #: The domains whose signatures pass.
    signers: tuple[str, ...] = ()
    #: `fail` only where both SPF and DKIM are known not to speak for the From domain.
    dmarc: Result = Result.UNKNOWN
    #: The From domain that `dmarc` is about. Of several, it is the one with the worst result.
    dmarc_domain: str = ""
    #: The one that applies to that domain, after `sp`, `np` and `t`.
    policy: Policy = Policy.NONE
    arc: Result = Result.UNKNOWN
    #: Who sealed a valid ARC chain last. Anyone can seal, so the chain is worth what this domain is.
    sealer: str = ""
    #: The domains that passed DMARC, DKIM or SPF when the mail reached the sealer, by the sealer's word.
    attested: tuple[str, ...] = ()
    #: `pass` if the client has a name that leads back to it, `fail` if its names do not, `none` with no name.
    reverse_dns: Result = Result.UNKNOWN
    #: The name that passed.
    hostname: str = ""
    #: `pass` if the HELO name leads to the client or is in its domain, `neutral` if it leads elsewhere or
    #: is the client's address, `none` if it leads nowhere, `fail` if it is no host name or another's address.
    helo: Result = Result.UNKNOWN
    listings: tuple[Listing, ...] = ()
    #: The domains of the signatures whose result is unknown, where we verified the signatures ourselves.
    undecided: tuple[str, ...] = ()

    def proves(self, domain: str) -> bool:
        """Whether DMARC, DKIM or SPF shows that the mail is from this domain. ARC is not counted."""
        domain = ascii_domain(domain)
        if self.dmarc is Result.FAIL or not domain:
            return False
        if self.dmarc is Result.PASS and self.dmarc_domain == domain:
            return True
        passed = (*self.signers, self.spf_domain) if self.spf is Result.PASS else self.signers
        return any(related(domain, one) for one in passed)

    def disproves(self, domain: str) -> bool:
        """Whether SPF and DKIM were both checked, and neither speaks for this domain.

        Forgers can make their own DNS fail, so only a failure in this domain leaves it open.
        """
        domain = ascii_domain(domain)
        unknown = list(self.undecided or [""] * (self.dkim is Result.UNKNOWN))
        if self.spf is Result.UNKNOWN:
            unknown.append(self.spf_domain)
        return not self.proves(domain) and all(one and not related(domain, one) for one in unknown)

    def attests(self, domain: str) -> bool:
        """Whether the sealer says that the mail was from this domain."""
        return any(related(ascii_domain(domain), one) for one in self.attested)


#: Of mail that nothing was checked for.
UNCHECKED = Authentication()


def related(one: str, other: str) -> bool:
    """Whether two names have one registered domain."""
    return one == other or registered(one) == registered(other)


def ascii_domain(name: str) -> str:
    """Return a domain as DNS has it, or nothing if it cannot be one."""
    name = name.lower().removesuffix(".")
    if len(name) > MAX_HOST:
        return ""
    return name if name.isascii() else in_ascii(name)
