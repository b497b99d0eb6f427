# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""Searches: for the strongest clues of a mail, and for the signatures that are like one."""

import cython
from cython.cimports.native import (
    OPENING_BYTES,
    SIGNATURE_BYTES,
    ByteRows,
    Bytes,
    Hashes,
    OutBytes,
    OutFloats,
    Pairs,
    index,
    u32,
)


def strongest(weights: OutFloats, hashes: Hashes, origins: Pairs, limit: index) -> list[tuple[float, int]]:
    """Share each pair's weight between its two features. Then list that many each way, with their places."""
    at: index
    for at in range(len(hashes)):
        if not hashes[at] & 1:
            weights[origins[at, 0]] += weights[at] / 2
            weights[origins[at, 1]] += weights[at] / 2
            weights[at] = 0
    found = []
    for _ in range(limit):
        most: index = 0
        least: index = 0
        high: float = 0
        low: float = 0
        for at in range(len(hashes)):
            if weights[at] > high:
                most, high = at, weights[at]
            elif weights[at] < low:
                least, low = at, weights[at]
        if high == low:
            break
        found += [(high, most), (low, least)]
        weights[most] = weights[least] = 0  # The first feature is a pair, so it is 0 already.
    return [one for one in found if one[0]]


@cython.cfunc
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
    signatures: ByteRows, keys: Hashes, count: index, signature: bytes, key: u32, least: float
) -> list[int]:
    """The rows among the first `count` that have this key, and a signature at least so like this one."""
    at: index
    mine: Bytes = signature
    found = []
    for at in range(min(count, len(keys))):
        if keys[at] == key and _likeness(cython.address(signatures[at, 0]), mine, SIGNATURE_BYTES) >= least:
            found.append(at)  # noqa: PERF401
    return found


def first_sightings(seen: OutBytes, hashes: Hashes, new: OutBytes) -> None:
    """Set each feature's bit in `seen`, and say in `new` which were not set."""
    mask: u32 = 8 * len(seen) - 1
    at: index
    for at in range(len(hashes)):
        bit: u32 = hashes[at] >> 1 & mask
        new[at] = not seen[bit >> 3] >> (bit & 7) & 1
    for at in range(len(hashes)):
        bit = hashes[at] >> 1 & mask
        seen[bit >> 3] |= 1 << (bit & 7)
