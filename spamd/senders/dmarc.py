"""DMARC (RFC 9989): finds a domain's policy by a walk up the DNS tree, and aligns SPF and DKIM with it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from spamd.mail.domains import registered
from spamd.senders.answers import Kind
from spamd.senders.authentication import Policy, Result
from spamd.senders.lookups import DnsError, Lookups

#: A walk asks about eight names at most. There is one for the author, and one for a subdomain that passed.
MAX_QUERIES = 20

_LONGEST_PARENT = 7
_VERSION = re.compile(r"[vV][ \t]*=[ \t]*DMARC1[ \t]*(?:;|\Z)")
_POLICIES = tuple(Policy)

Tags = Mapping[str, str]


class Identifier(NamedTuple):
    """A domain that SPF or DKIM was checked for. Empty where not even the domain is known."""

    #: The tag that says how it must align: `aspf` or `adkim`.
    mode: str
    domain: str
    result: Result


class Dmarc(NamedTuple):
    result: Result
    domain: str = ""
    policy: Policy = Policy.NONE

    def severity(self) -> tuple[bool, bool, int]:
        return self.result is Result.FAIL, self.result is not Result.PASS, _POLICIES.index(self.policy)


def check(author: str, identifiers: Sequence[Identifier], dns: Lookups) -> Dmarc:
    """With no identifiers, this fetches all that a failure needs."""
    published = _policy_record(author, dns)
    if not published:
        return Dmarc(Result.NONE, author)
    owner, tags = published
    policy = _policy(author, owner, tags, dns)
    if policy is None:
        return Dmarc(Result.PERMERROR, author)
    for result in (Result.PASS, Result.UNKNOWN):
        candidates = [one for one in identifiers if one.result is result]
        if any(one.domain in (author, "") for one in candidates) or any(
            tags.get(one.mode) != "s" and _same_organization(author, one.domain, dns) for one in candidates
        ):
            return Dmarc(result, author, policy)
    return Dmarc(Result.FAIL, author, policy)


def _policy_record(author: str, dns: Lookups) -> tuple[str, Tags] | None:
    """Return the record of the domain, or else of its organization, or else of its public suffix."""
    dns.start([f"_dmarc.{name}" for name in _ancestry(author)], Kind.TXT)
    if own := _record(author, dns):
        return author, own
    found = dict(_walk(author, dns))
    owner = _organization(author, dns)
    if owner in found:
        return owner, found[owner]
    return next(((name, tags) for name, tags in found.items() if tags.get("psd") == "y"), None)


def _policy(author: str, owner: str, tags: Tags, dns: Lookups) -> Policy | None:
    asked = tags.get("p", "")
    if any(tags.get(tag, asked) not in _POLICIES for tag in ("p", "sp", "np")):
        return Policy.NONE if ":" in tags.get("rua", "") else None
    if owner != author:
        asked = tags["np"] if "np" in tags and not dns.exists(author) else tags.get("sp", asked)
    # `t=y` asks for the next milder policy. `pct` is gone, but a domain that still has it meant the same.
    testing = tags.get("t") == "y" or tags.get("pct") == "0"
    return _POLICIES[max(_POLICIES.index(Policy(asked)) - testing, 0)]


def _same_organization(author: str, other: str, dns: Lookups) -> bool:
    organization = _organization(author, dns)
    # Asking only about names beneath it keeps a forger's own DNS from making the result unknown.
    return f".{other}".endswith(f".{organization}") and _organization(other, dns) == organization


def _organization(domain: str, dns: Lookups) -> str:
    organization = domain
    for name, tags in _walk(domain, dns):
        if tags.get("psd") == "y" and name != domain:
            return ".".join(domain.split(".")[-name.count(".") - 2 :])
        organization = name
    return organization


def _walk(domain: str, dns: Lookups) -> Iterator[tuple[str, Tags]]:
    """Yield the records from the domain upwards, as far as one that says where the organization ends."""
    names, found = _ancestry(domain), False
    dns.start([f"_dmarc.{name}" for name in names], Kind.TXT)
    for name in names:
        try:
            tags = _record(name, dns)
        except DnsError:
            if found and len(name) < len(registered(domain)):
                return  # A public suffix that does not answer must not undo every policy beneath it.
            raise
        if tags:
            found = True
            yield name, tags
            if tags.get("psd") == "n" or (tags.get("psd") == "y" and name != domain):
                return


def _ancestry(domain: str) -> list[str]:
    parents = domain.split(".")[1:][-_LONGEST_PARENT:]
    return [domain, *(".".join(parents[at:]) for at in range(len(parents)))]


def _record(name: str, dns: Lookups) -> Tags | None:
    records = [text for text in dns.records(f"_dmarc.{name}", Kind.TXT) if _VERSION.match(text)]
    return _tags(records[0][:2048]) if len(records) == 1 else None


@lru_cache(maxsize=1024)
def _tags(record: str) -> Tags:
    """Unlike in DKIM, a tag that is broken is passed over."""
    pairs = (tag.partition("=") for tag in reversed(record.lower().split(";")))
    return {name.strip(): value.strip() for name, _, value in pairs}
