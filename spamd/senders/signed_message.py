"""The signatures and seals of one message: fetches their keys, hashes the body, and verifies them."""

import contextlib
from collections.abc import Sequence
from functools import partial

from spamd.mail.headers import by_name
from spamd.senders import arc, dkim
from spamd.senders.answers import Kind
from spamd.senders.authentication import Result
from spamd.senders.lookups import Check, Deadline
from spamd.senders.resolver import Resolver


class SignedMessage:
    """Call `body` for each chunk, then `end`, and then ask for the results."""

    def __init__(self, resolver: Resolver, head: bytes, authors: Sequence[str]) -> None:
        self._resolver, self._fields = resolver, by_name(head.replace(b"\r\n", b"\n"))
        self._signatures = dkim.signatures(self._fields, authors)
        self._chain: arc.Chain | None = None
        if arc.is_sealed(self._fields):
            with contextlib.suppress(ValueError):
                self._chain = arc.Chain(self._fields)
        self._hashes: dkim.BodyHashes = {}
        for signature in (*self._signatures, *([self._chain.signature] if self._chain else [])):
            signature.ask_for_body(self._hashes)
            resolver.ask((signature.key_name, Kind.TXT), lambda *_: None)
        self.reads_body = bool(self._hashes)

    def body(self, chunk: bytes) -> None:
        for body_hash in self._hashes.values():
            body_hash.feed(chunk)

    def end(self) -> None:
        for body_hash in self._hashes.values():
            body_hash.end()
        signed = self._fields, self._hashes
        self._dkim = [
            Check(self._resolver, partial(one.check, *signed), Result.UNKNOWN, 1) for one in self._signatures
        ]
        self._arc = self._chain and Check(
            self._resolver, partial(self._chain.check, *signed), arc.Arc(Result.UNKNOWN), arc.MAX_QUERIES
        )

    def signatures(self, deadline: Deadline) -> tuple[Result, list[tuple[str, Result]]]:
        """Return the best result, and each signature's domain with its own."""
        each = [
            (one.domain, check.result(deadline))
            for one, check in zip(self._signatures, self._dkim, strict=True)
        ]
        results = {result for _, result in each}
        best = (result for result in (Result.PASS, Result.UNKNOWN, Result.FAIL) if result in results)
        return next(best, Result.PERMERROR if b"dkim-signature" in self._fields else Result.NONE), each

    def chain(self, deadline: Deadline) -> arc.Arc:
        if self._arc:
            return self._arc.result(deadline)
        return arc.Arc(Result.FAIL if arc.is_sealed(self._fields) else Result.NONE)
