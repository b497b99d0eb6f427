"""Remembers corrections, so that the next copy of a corrected mail is predictions by the correction.

A mail leaves marks: the word pairs of its sketch, each mixed with a key. Another mail with the same key
that finds most of its own marks in the table is a near-duplicate. Marks that collide push older ones out.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from spamd.mail.features import Features
from spamd.mail.hashing import MIX, Hashes


class Match(IntEnum):
    """What a mail is a near-duplicate of. The first that holds decides."""

    #: A rescued mail with the same sender and linked domains. A forged From alone does not match.
    RESCUED = 0
    #: A reported mail with the same linked domains, from anyone.
    REPORTED = 1
    #: A reported mail with the same sender but other linked domains: the real notice that a phish cloned.
    CLONED = 2


_BITS = 18
SIZE = 1 << _BITS
_MIN_MARKS = 4
#: The share of its marks that a mail must find. A sender's next mailing differs more than spam's next copy.
_LIKENESS = {Match.RESCUED: 0.35, Match.REPORTED: 0.6, Match.CLONED: 0.6}


def marks(features: Features) -> Hashes:
    """A row for each kind of Match."""
    sender, links = features.correspondent & 0xFFFFFFFF, features.link_digest
    keys = np.array((sender + links + 1 & 0xFFFFFFFF, links, sender), np.uint32)
    return (features.sketch ^ keys[:, None]) * MIX


def recall(table: Hashes, mail_marks: Hashes) -> Match | None:
    found = holds(table, mail_marks)
    if np.count_nonzero(found) >= _MIN_MARKS:
        for match, likeness in _LIKENESS.items():
            if np.count_nonzero(found[match]) >= max(likeness * found.shape[1], _MIN_MARKS):
                return match
    return None


def holds(table: Hashes, some: Hashes) -> NDArray[np.bool_]:
    return np.equal(table.take(some >> 32 - _BITS), some)


def add(table: Hashes, some: Hashes) -> None:
    table[some >> 32 - _BITS] = some


def remove(table: Hashes, some: Hashes) -> None:
    table[some[holds(table, some)] >> 32 - _BITS] = 0
