"""ARC (RFC 8617): whether a chain of seals is whole, and what its last sealer saw."""

import re
from typing import NamedTuple

from spamd.senders.answers import Kind
from spamd.senders.authentication import Result
from spamd.senders.dkim import BodyHashes, Fields, MessageSignature
from spamd.senders.lookups import Lookups
from spamd.senders.reported import believed, claims_in
from spamd.senders.signatures import MalformedError, Signature, key_of

#: The RFC allows 50, but each costs a query. Real chains have one to three.
MAX_SETS = 10
MAX_QUERIES = MAX_SETS + 1

_NAMES = (b"arc-authentication-results", b"arc-message-signature", b"arc-seal")
_INSTANCE = re.compile(rb"(?:^[^:]*+:|;)\s*+i\s*+=\s*+(\d{1,2})\s*+(?:;|\Z)")


class Arc(NamedTuple):
    result: Result
    sealer: str = ""
    attested: tuple[str, ...] = ()


def is_sealed(fields: Fields) -> bool:
    return any(name in fields for name in _NAMES)


class Chain:
    """One that is not well formed raises ValueError."""

    def __init__(self, fields: Fields) -> None:
        reports, signatures, seals = (_in_order(fields, name) for name in _NAMES)
        #: All the fields, in the order in which a seal signs them.
        self._sealed = [field for one in zip(reports, signatures, seals, strict=True) for field in one]
        self._seals = [Signature(seal) for seal in seals]
        self.signature = MessageSignature(signatures[-1], "relaxed/relaxed")
        self._report = b" ".join(reports[-1].split()).decode(errors="replace")
        statuses = [seal.tags.get("cv", "").lower() for seal in self._seals]
        if statuses != ["none"] + ["pass"] * (len(seals) - 1) or b"arc-seal" in self.signature.names:
            raise MalformedError

    def check(self, fields: Fields, hashes: BodyHashes, dns: Lookups) -> Arc:
        dns.start([one.key_name for one in (self.signature, *self._seals)], Kind.TXT)
        # All of them first, so that nothing is verified twice while keys are still to come.
        keys = [key_of(seal.key_name, seal.key_type, dns) for seal in self._seals]
        last = self.signature
        result = last.check(fields, hashes, lambda: key_of(last.key_name, last.key_type, dns))
        if result is Result.UNKNOWN:
            return Arc(result)
        if result is not Result.PASS or any(
            seal.verify(self._sealed[: 3 * number + 2], True, keys[number]) is not Result.PASS
            for number, seal in enumerate(self._seals)
        ):
            return Arc(Result.FAIL)
        claims = believed([claims_in(self._report)])
        attested = {claim.domain for claim in claims if claim.result is Result.PASS and claim.domain}
        return Arc(Result.PASS, self._seals[-1].domain, tuple(sorted(attested)[:10]))


def _in_order(fields: Fields, name: bytes) -> list[bytes]:
    """Return the fields of this name by their instance, which must count from 1 with no gap or repeat."""
    found = fields.get(name, ())
    if not 0 < len(found) <= MAX_SETS:
        raise MalformedError
    numbered = sorted((int(match[1]) if (match := _INSTANCE.search(one)) else 0, one) for one in found)
    if [number for number, _ in numbered] != list(range(1, len(found) + 1)):
        raise MalformedError
    return [field for _, field in numbered]
