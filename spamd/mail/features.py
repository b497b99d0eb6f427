# cython: language_level=3
"""Turns a Mail into features: the hashes of its traits and words, and of their pairs."""

import unicodedata
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

from spamd.kernels.hashing import Hasher
from spamd.mail import signature
from spamd.mail.author import Author
from spamd.mail.delivery import Delivery
from spamd.mail.judged import judged
from spamd.mail.parse import Mail
from spamd.mail.relayed import as_written
from spamd.mail.signs import Sign, signs
from spamd.mail.traits import Traits, author_traits, route_traits

#: A signature's opening is the subject and this many pairs of words of the text.
_OPENING = 11
#: The bytes that are read five at a time: at each end of the content, and at the start of the header.
_END, _HEAD = 1000, 600
_MAX_HEADER, _MAX_SUBJECT, _MAX_LINKS, _MAX_TEXT = 3000, 600, 900, 12_000


class Starts(NamedTuple):
    """Where each group starts among the features. The traits come first."""

    header: int
    #: The words and pairs of the subject, the links and the attachments.
    title: int
    text: int
    #: Every five bytes at the start of the title and text, and at their end.
    opening: int
    closing: int
    #: The pairs of the author's traits, and then those in which a trait is the route's.
    author: int
    route: int
    #: Every five bytes at the start of the header.
    head: int
    end: int


class Features(NamedTuple):
    #: 32 bits for each feature, group by group in reading order.
    hashes: bytes
    starts: Starts
    signs: tuple[Sign, ...]
    #: See `signature.py`.
    signature: bytes
    link_digest: int
    #: A bit for each linked domain that is not the sender's.
    foreign_links: int
    correspondent: int
    #: These three give the features their names. `origins` is described in `Hasher`.
    traits: Traits
    text: bytes
    origins: bytes
    #: Whether it is a delivery report with nothing to tell good from bad by.
    bare_report: bool
    delivery: Delivery | None
    #: For a lesson, whether the site had written to its sender by then. None for mail that arrives.
    known_sender: bool | None = None


def correspondent(address: str) -> int:
    digest = blake2b(address.strip().lower().encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) >> 1


def features(received: Mail) -> Features:
    scored = judged(received)
    whole = scored or received
    mail, footer = as_written(whole)
    lower, author = _lower(mail.text), Author(mail)
    traits = author_traits(mail, author, lower)
    authors = len(traits)
    traits |= route_traits(mail, author.domain)
    header = " ".join((*whole.fields.values(), *mail.names, footer)).lower().encode()[:_MAX_HEADER] + b" "
    subject = _lower(mail.subject).encode()[:_MAX_SUBJECT] + b" "
    links = _lower(" ".join((*mail.links, *mail.attachments))).encode()[:_MAX_LINKS] + b" "
    text = b"".join((header, subject, links, lower.encode()[:_MAX_TEXT]))
    links_at = len(header) + len(subject)
    text_at = links_at + len(links)

    hasher = Hasher(text, traits, 2 * _END + _HEAD)
    title = hasher.add_words(0, len(header), salt=1, pairs=False, opening=0, whole=False)
    hasher.add_words(len(header), links_at, salt=2, pairs=True, opening=_MAX_SUBJECT, whole=True)
    starts = Starts(
        header=len(traits),
        title=title,
        text=hasher.add_words(links_at, text_at, salt=2, pairs=True, opening=0, whole=False),
        opening=hasher.add_words(text_at, len(text), salt=3, pairs=True, opening=_OPENING, whole=True),
        closing=hasher.add_grams(len(header), min(len(header) + _END, len(text))),
        author=hasher.add_grams(max(len(header), len(text) - _END), len(text)),
        route=hasher.add_trait_pairs(0, authors),
        head=hasher.add_trait_pairs(authors, len(traits)),
        end=hasher.add_grams(0, min(_HEAD, len(header))),
    )
    return Features(
        hasher.hashes(),
        starts,
        signs(mail, author, lower),
        # Bare reports are all alike, and no copies of each other.
        hasher.signature() if scored else bytes(signature.SIZE),
        mail.link_digest,
        sum({1 << crc32(one.encode()) % 63 for one in author.linked if one != author.domain}),
        correspondent(received.sender),
        traits,
        text,
        hasher.origins(),
        scored is None,
        received.delivery,
    )


def _lower(text: str) -> str:
    """Also folds the wide, bold and other variants of letters that spam hides words in."""
    return unicodedata.normalize("NFKC", text).lower()
