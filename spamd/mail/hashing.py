"""Hashes every word and every four bytes of a text at once, with no loop in Python.

The hashes are the same in every process and on every machine.
"""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]

MAX_BYTES = 1 << 15
#: Multiplying by this spreads a number's low bits into its high ones.
MIX = np.uint32(0x9E3779B1)

_BASE = 0x01000193
_POWERS = np.full(MAX_BYTES, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSES = np.full(MAX_BYTES, pow(_BASE, -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)
_IN_WORD = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"$'!" else 0 for byte in range(256))


def grams(text: bytes) -> Hashes:
    return np.ndarray((len(text) - 3,), "<u4", text, 0, (1,))


def words(text: bytes) -> tuple[Hashes, NDArray[np.intp]]:
    """The hash of each word of a UTF-8 text that opens with a space, and the offset of the byte before it."""
    letters = np.frombuffer(text.translate(_IN_WORD), np.uint8)
    inside = letters.astype(bool)
    opens = inside[1:] > inside[:-1]
    if not text.isascii():
        opens |= _stands_alone(letters)
    before = opens.nonzero()[0]
    sums = np.add.reduceat(letters[1:] * _POWERS[: len(opens)], before, dtype=np.uint32)
    return sums * _INVERSES.take(before), before


def _stands_alone(letters: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Where a character of a script without spaces starts, or one has just ended: each is a word.

    Those are Thai to Khmer (U+0E00 to U+17FF), and the signs, Chinese and Japanese (U+2000 to U+9FFF).
    """
    lead, second = letters[1:-1], letters[2:]
    alone = np.zeros(len(letters) - 1, bool)
    alone[:-1] = (
        (lead - np.uint8(0xE2) < 8) | (lead == 0xE0) & (second >= 0xB8) | (lead == 0xE1) & (second < 0xA0)
    )
    alone[3:] |= alone[:-3] & (letters[4:] > 0)
    return alone
