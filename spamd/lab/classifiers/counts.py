"""How often each hashed feature was seen in ham and in spam, in a table of fixed size.

Each slot carries a check value, so features that collide are not mixed up. A newcomer takes over
a slot whose feature was seen only once, and is otherwise dropped, as CRM114's grooming does.
"""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from spamd.labels import Label

Keys = NDArray[np.uint64]

MIXER = np.uint64(0x9E3779B97F4A7C15)
#: Multiplies the word that stands so many places back in a phrase.
PLACES = MIXER ** np.arange(1, 6, dtype=np.uint64)
SLOT = np.dtype([("check", np.uint32), (Label.HAM.value, np.uint16), (Label.SPAM.value, np.uint16)])
MAX_COUNT = np.iinfo(np.uint16).max


def hashes(words: Iterable[bytes]) -> Keys:
    # Shifted off zero, so that no word counts as a gap in a phrase.
    return np.fromiter(map(zlib.crc32, words), np.uint64) + np.uint64(1)


class Counts:
    def __init__(self, bits: int) -> None:
        self._shift = np.uint64(64 - bits)
        self._slots = np.zeros(1 << bits, np.uint64)  # numpy gathers integers much faster than records.
        self.distinct = 0

    def get(self, keys: Keys) -> tuple[NDArray[np.uint16], NDArray[np.uint16], NDArray[np.bool_]]:
        """The counts in ham and in spam of the keys that have been seen, and which keys those are."""
        places, checks = self._locate(keys)
        slots = self._slots.take(places)
        seen = slots.view(SLOT)["check"] == checks
        found = slots.compress(seen).view(SLOT)
        return found[Label.HAM], found[Label.SPAM], seen

    def add(self, keys: Keys, label: Label) -> None:
        keys, times = np.unique(keys, return_counts=True)
        places, checks = self._locate(keys)
        slots = self._slots.take(places)
        fields = slots.view(SLOT)
        new = (fields["check"] != checks) & (fields[Label.HAM] + fields[Label.SPAM].astype(np.int32) <= 1)
        self.distinct += int(np.count_nonzero(new))
        slots *= ~new
        fields["check"] += checks * new
        fields[label] = np.minimum(fields[label] + times * (fields["check"] == checks), MAX_COUNT)
        self._slots.put(places, slots)

    def _locate(self, keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
        mixed = keys * MIXER
        return (mixed >> self._shift).view(np.int64), mixed.astype(np.uint32) | np.uint32(1)
