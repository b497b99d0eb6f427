# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""Searches: for the strongest clues of a mail, and for the signatures that are like one."""

import cython
from cython.cimports.native import (
    OPENING_BYTES,
    SIGNATURE_BYTES,
    ByteRows,
    Bytes,
    Keys,
    OutBytes,
    as_f32,
    as_u16,
    as_u32,
    f32,
    index,
    prefetch,
    u32,
)


def strongest(
    parts: bytearray, packed: bytes, packed_origins: bytes, singles: index, limit: index
) -> list[tuple[float, int, int, int]]:
    """Share each pair's part between its two features. Then list that many each way, with place and origin.

    All that are no pairs lie before `singles`.
    """
    weights, hashes, origins = as_f32(parts), as_u32(packed), as_u16(packed_origins)
    at: index
    for at in range(len(packed) // 4):
        if weights[at] and not hashes[at] & 1:
            half, weights[at] = weights[at] / 2, 0
            weights[origins[2 * at]] += half
            weights[origins[2 * at + 1]] += half
    found = []
    sign: f32
    for sign in (1, -1):
        for _ in range(limit):
            best: index = 0
            most: f32 = 0
            for at in range(singles):
                if sign * weights[at] > most:
                    best, most = at, sign * weights[at]
            if not most:
                break
            found.append((weights[best], best, origins[2 * best], origins[2 * best + 1]))
            weights[best] = 0
    return found


@cython.cfunc
@cython.exceptval(check=False)
def _likeness(one: Bytes, other: Bytes, size: index) -> float:
    at: index
    same: index = 0
    filled: index = 0
    for at in range(size):
        filled += (one[at] | other[at]) != 0
        same += (one[at] == other[at]) & (one[at] != 0)
    # A text of a few words is like too many others.
    return same / (filled + 0.0) if same >= size // 8 else 0.0


def likeness(one: bytes, other: bytes) -> tuple[float, float]:
    """Of the whole signatures, and of their openings."""
    if not len(one) == len(other) == SIGNATURE_BYTES:
        return 0.0, 0.0
    return _likeness(one, other, SIGNATURE_BYTES), _likeness(one, other, OPENING_BYTES)


def alike(
    signatures: ByteRows, keys: Keys, count: index, signature: bytes, key: u32, least: float
) -> list[int]:
    """The rows among the first `count` that have this key, and a signature at least so like this one."""
    at: index
    mine: Bytes = signature
    found = []
    for at in range(min(count, len(keys))):
        if keys[at] == key and _likeness(cython.address(signatures[at, 0]), mine, SIGNATURE_BYTES) >= least:
            found.append(at)  # noqa: PERF401
    return found


def sight(seen: OutBytes, packed: bytes) -> None:
    """Set each feature's bit."""
    hashes = as_u32(packed)
    mask: u32 = 8 * len(seen) - 1
    at: index
    prefetch(cython.address(seen[0]), 1, mask, hashes, 0, len(packed) // 4)
    for at in range(len(packed) // 4):
        bit: u32 = hashes[at] >> 1 & mask
        seen[bit >> 3] |= 1 << (bit & 7)


def sighted(seen: OutBytes, packed: bytes) -> list[int]:
    """The positions of the features whose bits are set."""
    hashes = as_u32(packed)
    mask: u32 = 8 * len(seen) - 1
    at: index
    found = []
    for at in range(len(packed) // 4):
        bit: u32 = hashes[at] >> 1 & mask
        if seen[bit >> 3] >> (bit & 7) & 1:
            found.append(at)
    return found
