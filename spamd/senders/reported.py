"""Reads what the site's own verifier reports in Authentication-Results (RFC 8601).

A sender can write such a field too, with the site's id, and not every verifier removes it. So a field counts
only where a verifier would have put it, and a claimed pass gives way to our own result and to any failure.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from spamd.config.site import Site
from spamd.mail.headers import fields, header
from spamd.senders.authentication import Authentication, Policy, Result, related
from spamd.senders.relays import client_in, is_outside
from spamd.senders.syntax import domain_of, without_comments

MAX_FIELDS = 50
MAX_FIELD = 16 * 1024

_NAME = "authentication-results"
_VALUE = r'(?:"(?:[^"\\]|\\.)*+"?|[^\s;"])++'
_CLAUSE = re.compile(r'(?:"(?:[^"\\]|\\.)*+"?|[^;"])++')
_PAIR = re.compile(rf"([\w./-]++) *+= *+({_VALUE})|{_VALUE}")
# As verifiers write it. In quotes or behind a comment, the id may be one that they fail to remove.
_SERVER = re.compile(rb"[ \t\r\n]*+([\w.:-]++)(?:/[\w.-]++)?\s*+(?:\([^()]*+\)\s*+)?(?:\d++\s*+)?;")
_POLICY = re.compile(r"\b(?:p|policy|policy\.dmarc)=(reject|quarantine|none)\b")
_DOMAIN_IN = {
    "spf": ("smtp.mailfrom", "smtp.helo"),
    "dkim": ("header.d", "header.i"),
    "dmarc": ("header.from",),
}
_RESULTS = {result.value: result for result in Result} | {"hardfail": Result.FAIL, "policy": Result.FAIL}
_FAILURES = (Result.FAIL, Result.SOFTFAIL)


class Claim(NamedTuple):
    method: str
    result: Result
    domain: str


def claims_in(report: str) -> list[Claim]:
    """Return the SPF, DKIM and DMARC results of one unfolded field."""
    claims = []
    for clause in _CLAUSE.findall(without_comments(report[:MAX_FIELD].lower())):
        pairs = [(name, value.strip('"')) for name, value in _PAIR.findall(clause)]
        if pairs and (method := pairs[0][0].partition("/")[0]) in _DOMAIN_IN:
            given = dict(reversed(pairs))
            identity = next((given[name] for name in _DOMAIN_IN[method] if name in given), "")
            claims.append(Claim(method, _RESULTS.get(pairs[0][1], Result.UNKNOWN), domain_of(identity)))
    return claims


def with_reported(ours: Authentication, raw: bytes, site: Site, own_received: bool = True) -> Authentication:
    """Return our results, with the verifier's where ours are unknown. `own_received` is the envelope's."""
    if not site.authserv_ids:
        return ours
    received_outside = not own_received and bool(ours.client) and not site.relays
    reports = list(_site_reports(header(raw), site, received_outside))
    claims = believed([claims_in(report) for report in reports])
    spf, dkim, dmarc = ([claim for claim in claims if claim.method == method] for method in _DOMAIN_IN)
    # A forger can make a check of ours unknown, with a domain whose DNS fails. That opens no other domain.
    spf = [claim for claim in spf if ours.spf_domain in ("", claim.domain)]
    dkim = [claim for claim in dkim if not ours.undecided or claim.domain in ours.undecided]
    dmarc = [claim for claim in dmarc if ours.dmarc_domain in ("", claim.domain)]
    merged = ours
    if spf and ours.spf is Result.UNKNOWN:
        merged = replace(merged, spf=spf[0].result, spf_domain=spf[0].domain)
    if dkim and ours.dkim is Result.UNKNOWN:
        signers = tuple(claim.domain for claim in dkim if claim.result is Result.PASS and claim.domain)
        merged = replace(
            merged, dkim=Result.PASS if signers else dkim[0].result, signers=signers, undecided=()
        )
    if dmarc and ours.dmarc is Result.UNKNOWN:
        policy = _POLICY.search(" ".join(reports).lower())
        merged = replace(merged, dmarc=dmarc[0].result, dmarc_domain=dmarc[0].domain)
        merged = replace(merged, policy=Policy(policy[1]) if policy else ours.policy)
    return merged


def _site_reports(head: bytes, site: Site, received_outside: bool) -> Iterator[str]:
    """Yield the fields with the site's id, down to the first field that came with the message.

    A verifier puts its field on top, or just beneath the Received field in which the site took the mail.
    """
    ids = {one.strip().lower() for one in site.authserv_ids}
    for name, value in fields(head, _NAME, "received", "from")[:MAX_FIELDS]:
        text = b" ".join(value[:MAX_FIELD].split()).decode(errors="replace")
        if name.lower() == _NAME.encode():
            server = _SERVER.match(value)
            if server and server[1].decode().lower() in ids:
                yield text
        elif received_outside or name.lower() == b"from":
            return
        elif client := client_in(text):
            received_outside = is_outside(client.address, site.relays)


def believed(reports: list[list[Claim]]) -> list[Claim]:
    """Keep every failure, first, and the passes that a sender cannot have put beneath the real fields.

    Each verifier reports a method once, and puts its field above those before it. DKIM's comes first.
    """
    failures = [claim for report in reports for claim in report if claim.result in _FAILURES]
    others: list[Claim] = []
    for report in reports:
        reported = {claim.method for claim in others}
        if "dkim" not in reported:
            reported |= {claim.method for claim in failures if claim.method != "dkim"}
            others += [claim for claim in report if claim.method not in reported]
    refuted = [claim.domain for claim in failures if claim.method == "dmarc"]
    return failures + [
        claim
        for claim in others
        if claim.result is not Result.PASS or not any(related(claim.domain, one) for one in refuted)
    ]
