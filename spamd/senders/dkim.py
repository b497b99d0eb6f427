"""DKIM (RFC 6376, 8301 and 8463): the signatures over a message's header and body."""

import binascii
import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from spamd.senders.authentication import Result, related
from spamd.senders.body_hash import BodyHash
from spamd.senders.signatures import Key, MalformedError, Signature
from spamd.senders.syntax import domain_of

MAX_READ, MAX_VERIFIED = 50, 5
#: Seconds by which our clock may be ahead of the signer's.
_CLOCK_SKEW = 300
_RELAXED = {"simple": False, "relaxed": True}

Fields = Mapping[bytes, Sequence[bytes]]
#: The hashes that a message's signatures need, by canonical form and length.
BodyHashes = dict[tuple[bool, int | None], BodyHash]


class MessageSignature(Signature):
    """A DKIM-Signature, or the ARC-Message-Signature that is modelled on it."""

    def __init__(self, field: bytes, default_form: str = "simple") -> None:
        super().__init__(field)
        header_form, _, body_form = self.tags.get("c", default_form).lower().partition("/")
        try:
            self._relaxed = _RELAXED[header_form]
            self._body = _RELAXED[body_form or "simple"], int(self.tags["l"]) if "l" in self.tags else None
            self._body_hash = binascii.a2b_base64(self.tags["bh"])
            self.names = self.tags["h"].lower().encode().split(b":")
        except KeyError:
            raise MalformedError from None
        self.subdomain = False

    def ask_for_body(self, hashes: BodyHashes) -> None:
        hashes.setdefault(self._body, BodyHash(*self._body))

    def check(self, fields: Fields, hashes: BodyHashes, key: Callable[[], Key | Result]) -> Result:
        """`key` may wait, so it is called only if the body is as it was signed."""
        body, limit = hashes[self._body], self._body[1]
        if body.digest() != self._body_hash:
            return Result.FAIL
        result = self.verify(self._signed(fields), self._relaxed, key(), self.subdomain)
        # Text beyond `l=` may be a list's footer or a forger's whole message (RFC 6376, 8.2).
        return Result.UNKNOWN if result is Result.PASS and limit is not None and body.size > limit else result

    def _signed(self, fields: Fields) -> Iterator[bytes]:
        """Each name takes the last field that is left. One more From makes a From that was added fail."""
        taken: dict[bytes, int] = {}
        for name in (*self.names, b"from"):
            taken[name] = count = taken.get(name, 0) + 1
            if count <= len(same := fields.get(name, ())):
                yield same[-count]


def signatures(fields: Fields, authors: Sequence[str]) -> list[MessageSignature]:
    """Return the signatures to verify. The author's come first, so that others cannot crowd them out."""
    usable = []
    for field in fields.get(b"dkim-signature", ())[:MAX_READ]:
        with contextlib.suppress(ValueError):
            usable.append(_usable(MessageSignature(field)))
    if len(usable) > MAX_VERIFIED:
        usable.sort(key=lambda one: not any(related(one.domain, author) for author in authors))
    return usable[:MAX_VERIFIED]


def _usable(signature: MessageSignature) -> MessageSignature:
    tags = signature.tags
    identity = domain_of(tags.get("i", signature.domain))
    signature.subdomain = identity.endswith(f".{signature.domain}")
    if (
        tags.get("v") != "1"
        or b"from" not in signature.names
        or not (identity == signature.domain or signature.subdomain)
        or ("x" in tags and int(tags["x"]) < time.time() - _CLOCK_SKEW)
    ):
        raise MalformedError
    return signature
