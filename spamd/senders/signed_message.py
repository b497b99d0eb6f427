"""The signatures and seals of one message: fetches their keys, hashes the body, and verifies them."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from spamd.mail.headers import by_name
from spamd.senders import arc, dkim
from spamd.senders.answers import Kind
from spamd.senders.authentication import Result
from spamd.senders.lookups import Check, Checks, Deadline, harmless
from spamd.senders.signatures import Key, key_of

_UNSEALED, _BROKEN = arc.Arc(Result.NONE), arc.Arc(Result.FAIL)


class SignedMessage:
    """Call `body` for each chunk, then `end`, and then ask for the results."""

    def __init__(self, checks: Checks, head: bytes, authors: Sequence[str]) -> None:
        self._resolver, self._fields = checks.resolver, by_name(head.replace(b"\r\n", b"\n"))
        self._signatures = dkim.signatures(self._fields, authors)
        self._hashes: dkim.BodyHashes = {}
        self._keys: list[Check[Key | Result]] = []
        for one in self._signatures:
            one.ask_for_body(self._hashes)
            self._keys.append(checks.start(key_of, (one.key_name, one.key_type), Result.UNKNOWN, 1))
        self._chain: arc.Chain | None = None
        self._no_chain = _UNSEALED
        if arc.is_sealed(self._fields):
            self._no_chain = _BROKEN
            with contextlib.suppress(ValueError):
                self._chain = arc.Chain(self._fields)
                self._chain.signature.ask_for_body(self._hashes)
                self._resolver.ask((self._chain.signature.key_name, Kind.TXT), lambda *_: None)
        self.reads_body = bool(self._hashes)

    def body(self, chunk: bytes) -> None:
        for body_hash in self._hashes.values():
            body_hash.feed(chunk)

    def end(self) -> None:
        for body_hash in self._hashes.values():
            body_hash.end()
        signed = self._fields, self._hashes
        self._arc = self._chain and Check(
            self._resolver, partial(self._chain.check, *signed), arc.Arc(Result.UNKNOWN), arc.MAX_QUERIES
        )

    def signatures(self, deadline: Deadline) -> tuple[Result, list[tuple[str, Result]]]:
        """Return the best result, and each signature's domain with its own."""
        each = [
            (one.domain, self._verified(one, partial(key.result, deadline)))
            for one, key in zip(self._signatures, self._keys, strict=True)
        ]
        results = {result for _, result in each}
        best = (result for result in (Result.PASS, Result.UNKNOWN, Result.FAIL) if result in results)
        return next(best, Result.PERMERROR if b"dkim-signature" in self._fields else Result.NONE), each

    def chain(self, deadline: Deadline) -> arc.Arc:
        return self._arc.result(deadline) if self._arc else self._no_chain

    def _verified(self, signature: dkim.MessageSignature, key: Callable[[], Key | Result]) -> Result:
        with harmless():
            return signature.check(self._fields, self._hashes, key)
        return Result.UNKNOWN
