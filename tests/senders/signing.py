"""Signs mail with dkimpy, which shares no code with our verifier."""

import base64
from functools import cache

import dkim
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from tests.servers.dns import txt

SIGNED = [b"from", b"to", b"subject", b"date", b"message-id"]


@cache
def key(selector):
    """Return the private key as dkimpy takes it, and the DNS record. Selector `ed` is Ed25519, others RSA."""
    if selector == "ed":
        private = ed25519.Ed25519PrivateKey.generate()
        public = base64.b64encode(private.public_key().public_bytes_raw()).decode()
        return base64.b64encode(private.private_bytes_raw()), f"v=DKIM1; k=ed25519; p={public}"
    private = rsa.generate_private_key(65537, 2048 if selector == "long" else 1024)
    public = private.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    pem = private.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    return pem, f"v=DKIM1; k=rsa; p={base64.b64encode(public).decode()}"


def key_record(domain, selector="rsa"):
    return txt(f"{selector}._domainkey.{domain}", key(selector)[1])


def signed(raw, domain, selector="rsa", form="relaxed/relaxed", key_of=None, **options):
    """`key_of` is the selector whose key signs, if that is another."""
    key_of = key_of or selector
    options.setdefault("signature_algorithm", b"ed25519-sha256" if key_of == "ed" else b"rsa-sha256")
    options.setdefault("include_headers", SIGNED)
    forms = tuple(form.encode().split(b"/"))
    return (
        dkim.sign(raw, selector.encode(), domain.encode(), key(key_of)[0], canonicalize=forms, **options)
        + raw
    )


def sealed(raw, domain, results):
    """Add an ARC set, in which `domain` reports `results`."""
    chain = "pass" if b"ARC-Seal" in raw else "none"
    raw = f"Authentication-Results: {domain}; arc={chain}; {results}\r\n".encode() + raw
    name = domain.encode()
    return b"".join(dkim.arc_sign(raw, b"rsa", name, key("rsa")[0], name, include_headers=SIGNED)) + raw
