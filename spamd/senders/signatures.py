"""What DKIM and ARC share: a signature field, the header as it was signed, and the signer's key."""

import binascii
import hashlib
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key

from spamd.senders.answers import Kind, is_name
from spamd.senders.authentication import Result, ascii_domain
from spamd.senders.lookups import Lookups

MAX_SIGNATURE = 16 * 1024
#: RFC 8301 forbids shorter keys, and SHA-1.
RSA_BITS = range(1024, 8192 + 1)

_ALGORITHMS = {"rsa-sha256": "rsa", "ed25519-sha256": "ed25519"}
_PADDING, _HASH = PKCS1v15(), SHA256()
_OWN_VALUE = re.compile(rb"((?:^[^:]*+:|;)\s*+b\s*+=)[^;]*+")


class MalformedError(ValueError):
    """A signature or a key breaks the rules."""


def tags_of(text: str) -> dict[str, str]:
    """Read a tag list (RFC 6376, 3.2). No value that we use has room for a space, so all are dropped."""
    pairs = [tag.partition("=") for tag in "".join(text.split()).split(";") if tag]
    tags = {name: value for name, equals, value in pairs if equals}
    if len(tags) != len(pairs):
        raise MalformedError
    return tags


def canonical(field: bytes, relaxed: bool) -> bytes:
    if not relaxed:
        return field.replace(b"\n", b"\r\n")
    name, _, value = field.partition(b":")
    return name.rstrip().lower() + b":" + b" ".join(value.split())


class Key(NamedTuple):
    type: str
    #: Whether it may not sign for a subdomain.
    strict: bool
    verify: Callable[[bytes, bytes], None]


class Signature:
    """A DKIM-Signature, ARC-Message-Signature or ARC-Seal. One that cannot be read raises ValueError."""

    def __init__(self, field: bytes) -> None:
        if len(field) > MAX_SIGNATURE:
            raise MalformedError
        self.field, self.tags = field, tags_of(field.partition(b":")[2].decode(errors="replace"))
        self.domain = ascii_domain(self.tags.get("d", ""))
        self.key_name = f"{ascii_domain(self.tags.get('s', ''))}._domainkey.{self.domain}"
        self.key_type = _ALGORITHMS.get(self.tags.get("a", "").lower(), "")
        self._value = binascii.a2b_base64(self.tags.get("b", ""))
        if not (self.key_type and self._value and is_name(self.key_name)):
            raise MalformedError

    def verify(
        self, signed: Iterable[bytes], relaxed: bool, key: Key | Result, subdomain: bool = False
    ) -> Result:
        """Check it over these fields. `subdomain` says that it signs in the name of one."""
        if not isinstance(key, Key):
            return key
        if subdomain and key.strict:
            return Result.PERMERROR
        fields = (*signed, _OWN_VALUE.sub(itemgetter(1), self.field, 1))
        try:
            key.verify(self._value, b"\r\n".join([canonical(field, relaxed) for field in fields]))
        except InvalidSignature:
            return Result.FAIL
        return Result.PASS


def key_of(name: str, key_type: str, dns: Lookups) -> Key | Result:
    """Return the key, or else the result of a signature that has none."""
    keys = filter(None, map(_key, dns.records(name, Kind.TXT)[:5]))
    return next((key for key in keys if key.type == key_type), Result.PERMERROR)


@lru_cache(maxsize=512)
def _key(record: str) -> Key | None:
    """Return the key in a DNS record, unless it is revoked, broken or not for mail."""
    try:
        tags = tags_of(record)
        material = binascii.a2b_base64(tags.get("p", ""))
        if (
            tags.get("v", "DKIM1") != "DKIM1"
            or "sha256" not in tags.get("h", "sha256").split(":")
            or {"*", "email"}.isdisjoint(tags.get("s", "*").split(":"))
        ):
            return None
        key_type, strict = tags.get("k", "rsa"), "s" in tags.get("t", "").split(":")
        if key_type == "ed25519":
            curve = Ed25519PublicKey.from_public_bytes(material)
            return Key(
                key_type, strict, lambda value, signed: curve.verify(value, hashlib.sha256(signed).digest())
            )
        rsa = load_der_public_key(material)
    except (ValueError, UnsupportedAlgorithm):
        return None
    if not isinstance(rsa, RSAPublicKey) or rsa.key_size not in RSA_BITS:
        return None
    return Key(key_type, strict, lambda value, signed: rsa.verify(value, signed, _PADDING, _HASH))
