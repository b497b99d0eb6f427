"""Remembers corrections, so that the next copy of a corrected mail is scored by the correction.

A mail leaves marks: the word pairs of its sketch, each mixed with a key. Another mail with the same key
that finds most of its own marks in the table is a near-duplicate. Marks that collide push older ones out.
"""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spamd.labels import CORRECTIONS, SAMPLES
from spamd.mail.features import Features
from spamd.mail.hashing import MIX, Hashes
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member, Role


class Match(IntEnum):
    """What a mail is a near-duplicate of. The first that holds decides."""

    #: A rescued mail with the same sender and linked domains. A forged From alone does not match.
    RESCUED = 0
    #: A reported mail with the same linked domains, from anyone.
    REPORTED = 1
    #: A reported mail with the same sender but other linked domains: the real notice that a phish cloned.
    CLONED = 2


#: The log-odds of the default `spam` threshold.
THRESHOLD = math.log(9)
#: A lesson that was right by less than this, in log-odds, is remembered as a correction too.
NARROWLY = 1.0
#: The log-odds that a near-duplicate of a correction is brought to: scores of 0.999 and 0.27.
REPORTED, RESCUED = 7.0, -1.0
_REASONS = {
    Match.RESCUED: "nearly the same as a rescued mail from this sender",
    Match.REPORTED: "nearly the same as a reported mail",
    Match.CLONED: "nearly the same as a reported mail, but with other links",
}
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


class Corrections(Member):
    name = "corrections"
    role = Role.OVERRULES
    layout: ClassVar[Layout] = [("marks", "<u4", SIZE)]
    #: The marks of ham lessons: footers and templates, which a user's report must not condemn.
    learning_layout: ClassVar[Layout] = [("familiar", "<u4", SIZE)]

    def log_odds(self, features: Features) -> float:
        match = recall(self.tables["marks"], marks(features))
        return 0.0 if match is None else REPORTED if match is Match.REPORTED else RESCUED

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        if (match := recall(self.tables["marks"], marks(features))) is not None:
            yield Evidence("copy", _REASONS[match], self.log_odds(features))

    def learn(self, lesson: Labelled) -> None:
        table, familiar, own = self.tables["marks"], self.tables["familiar"], marks(lesson.features)
        match, before, reported = recall(table, own), lesson.before.log_odds, own[Match.REPORTED]
        if not lesson.spam:
            add(familiar, reported)
        if not lesson.before.trained or lesson.source in SAMPLES:
            return
        if not lesson.spam:
            remove(table, reported)
            if before > THRESHOLD - NARROWLY:
                add(table, own[Match.RESCUED])
            return
        remove(table, own[Match.RESCUED])
        if before < THRESHOLD + NARROWLY:
            add(table, reported[~holds(familiar, reported)] if lesson.source in CORRECTIONS else reported)
        if match is Match.CLONED:  # A second report: it is a campaign that changes its links.
            remove(table, own[Match.CLONED])
        elif before < THRESHOLD and lesson.features.link_digest:
            add(table, own[Match.CLONED])
