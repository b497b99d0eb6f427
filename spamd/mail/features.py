"""Turns a Mail into hashed features: the slots of the model's tables that it touches."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.mail.parse import Mail

SLOT_BITS = 18
GROUPS = 6
SLOTS = GROUPS << SLOT_BITS
WORD_SLOTS = 3 << SLOT_BITS
_EDGES = np.arange(GROUPS + 1, dtype=np.uint32) << SLOT_BITS
_FOLD = bytes(48 if 48 <= b <= 57 else b for b in range(256)).lower()
_IN_WORD = bytes(b if b > 127 or chr(b).isalnum() or b in b"$'!" else 0 for b in range(256))
_BASE = 0x01000193
_MIX = np.uint32(0x9E3779B1)
_POWERS = np.cumprod(np.full(1 << 16, _BASE, np.uint32), dtype=np.uint32)
_INVERSES = np.cumprod(np.full(1 << 16, pow(_BASE, -1, 1 << 32), np.uint32), dtype=np.uint32)


class Features(NamedTuple):
    slots: NDArray[np.uint32]
    edges: NDArray[np.intp]
    correspondent: int


def correspondent(address: str) -> int:
    digest = blake2b(address.strip().lower().encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) >> 1


def features(mail: Mail) -> Features:
    head = " ".join([f"{k}: {v}" for k, v in mail.fields.items()] + [*mail.links, *mail.attachments])
    title = f"{mail.subject} {mail.fields.get('from', '')}"
    head_, title_, text = (f" {one}   ".encode().translate(_FOLD) for one in (head, title, mail.text))
    words = _words(text)
    groups = [
        _words(head_),
        words,
        words[:-1] * _MIX + words[1:],
        _grams(head_),
        _grams(title_),
        _grams(text),
    ]
    slots = np.concatenate([(one * _MIX >> 32 - SLOT_BITS) + _EDGES[n] for n, one in enumerate(groups)])
    slots.sort()
    slots = slots[np.concatenate(([True], slots[1:] != slots[:-1]))]
    return Features(slots, slots.searchsorted(_EDGES), correspondent(mail.sender))


def _grams(text: bytes) -> NDArray[np.uint32]:
    return np.ndarray((len(text) - 3,), "<u4", text, 0, (1,))


def _words(text: bytes) -> NDArray[np.uint32]:
    letters = np.frombuffer(text.translate(_IN_WORD), np.uint8)
    inside = letters > 0
    starts = (inside[1:] > inside[:-1]).nonzero()[0]
    return np.add.reduceat(letters * _POWERS[: len(letters)], starts, dtype=np.uint32) * _INVERSES[starts]
