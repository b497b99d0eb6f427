"""Turns a Mail into features: the slots of the model's tables that it touches.

Each group of features is hashed into its own range of slots, so one sort both groups them and drops repeats.
Every digit reads as 0, so that no date or serial number can be learned.
"""

import unicodedata
from enum import IntEnum
from functools import cache
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from spamd.mail import hashing
from spamd.mail.delivery import Delivery
from spamd.mail.hashing import MIX, Hashes
from spamd.mail.parse import Mail
from spamd.mail.traits import Traits, traits


class Group(IntEnum):
    """In the order of their slots. The title is the subject, the links and the attachments."""

    TRAIT_PAIRS = 0
    HEADER_GRAMS = 1
    HEADER_WORDS = 2
    TITLE_WORDS = 3
    TEXT_WORDS = 4
    WORD_PAIRS = 5
    OPENING_GRAMS = 6
    CLOSING_GRAMS = 7


SKETCH = 32
#: The bytes at each end of the text that are read four at a time.
WINDOW = 1000

_BITS = np.array([19, 18, 18, 17, 19, 19, 18, 18], np.uint32)
_SHIFTS = 32 - _BITS
#: The first slot of each group. The last two share their slots, and stand apart only while they are sorted.
STARTS = np.array([0, *(1 << _BITS).cumsum()], np.uint32)
SLOTS = int(STARTS[Group.CLOSING_GRAMS])
_CLOSING_TO_OPENING = STARTS[Group.CLOSING_GRAMS] - STARTS[Group.OPENING_GRAMS]

_MAX_HEADER, _MAX_TITLE, _MAX_TEXT = 3000, 1500, 12_000
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class Features(NamedTuple):
    #: Group by group, each slot once in its group. No group is empty.
    slots: Hashes
    #: Where each group starts in `slots`, and then where the last ends.
    edges: NDArray[np.intp]
    #: The word pairs with the lowest hashes. Near-duplicates share most of them.
    sketch: Hashes
    #: See `signature.py`.
    signature: bytes
    link_digest: int
    correspondent: int
    delivery: Delivery | None
    #: For a lesson, whether the site had written to its sender by then. None for mail that arrives.
    known_sender: bool | None = None


class Tokens(NamedTuple):
    """A mail's features in reading order, beside what they were made from."""

    traits: Traits
    #: The header, the title and the text, in lower case.
    text: bytes
    #: The offset of the byte before each word.
    before: NDArray[np.intp]
    #: Group by group. The header's words start with the single traits.
    slots: Hashes
    sizes: list[int]
    word_pairs: Hashes


def correspondent(address: str) -> int:
    digest = blake2b(address.strip().lower().encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) >> 1


def features(mail: Mail) -> Features:
    found = tokens(mail)
    slots, sketch = found.slots, found.word_pairs * MIX
    slots.sort()
    sketch.sort()
    is_new = np.empty(len(slots), bool)
    is_new[0] = True
    np.not_equal(slots[1:], slots[:-1], is_new[1:])
    slots = slots.compress(is_new)
    edges = slots.searchsorted(STARTS)
    slots[edges[-2] :] -= _CLOSING_TO_OPENING
    return Features(
        slots,
        edges,
        sketch[:SKETCH].copy(),
        _signature(sketch),
        mail.link_digest,
        correspondent(mail.sender),
        mail.delivery,
    )


def _signature(pairs: Hashes) -> bytes:
    """A byte of the lowest hash in each of 32 ranges, or 0 if there is none. `pairs` are sorted."""
    ranges, first = np.unique(pairs >> 27, return_index=True)
    signature = np.zeros(SKETCH, np.uint8)
    signature[ranges] = pairs[first] % 255 + 1
    return signature.tobytes()


def tokens(mail: Mail) -> Tokens:
    text = _lower(mail.text)
    described = traits(mail, text)
    singles = np.array([crc32(f"{name}{value}".encode()) | 1 for name, value in described.items()], np.uint32)
    header = _section(" ".join((*mail.names, *mail.fields.values())).lower(), _MAX_HEADER)
    title = _section(_lower(" ".join((mail.subject, *mail.links, *mail.attachments))), _MAX_TITLE)
    whole = b"".join((header, title, _section(text, _MAX_TEXT), b"   "))
    folded = whole.translate(_DIGITS_TO_ZERO)
    grams, (words, before) = hashing.grams(folded), hashing.words(folded)
    title_at, text_at = before.searchsorted((len(header), len(header) + len(title))).tolist()
    first, second = trait_pairs(len(singles))
    pairs, content = words[title_at:-1] * MIX + words[title_at + 1 :], grams[len(header) :]
    opening, closing = content[:WINDOW], content[-WINDOW:]
    hashes = (singles[first] * singles[second], grams[: len(header)], singles, words, pairs, opening, closing)
    word_counts = len(singles) + title_at, text_at - title_at, len(words) - text_at
    sizes = [len(first), len(header), *word_counts, len(pairs), len(opening), len(closing)]
    return Tokens(described, whole, before, _slots(np.concatenate(hashes), np.array(sizes)), sizes, pairs)


def _slots(hashes: Hashes, sizes: NDArray[np.intp]) -> Hashes:
    hashes *= MIX
    hashes >>= _SHIFTS.repeat(sizes)
    hashes += STARTS[:-1].repeat(sizes)
    return hashes


@cache
def trait_pairs(count: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(count)


def _lower(text: str) -> str:
    """Also folds the wide, bold and other variants of letters that spam hides words in."""
    return unicodedata.normalize("NFKC", text).lower()


def _section(text: str, limit: int) -> bytes:
    """Opens with a word, so that no group is ever empty."""
    return b" 0 " + text.encode()[:limit]
