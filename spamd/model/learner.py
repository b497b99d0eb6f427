"""Hands each lesson to the members. The same calls in the same order give the same bytes."""

from collections.abc import Iterable
from typing import Self
from zlib import crc32

import msgspec
import numpy as np

from spamd.config.model import Kind
from spamd.labels import Label, Source
from spamd.mail.features import Features
from spamd.model import tables
from spamd.model.member import Labelled, Score, sigmoid
from spamd.model.members import MEMBERS
from spamd.model.members.correspondents import Correspondents
from spamd.model.scorer import LAYOUT, Scorer

_LEARNING_LAYOUT = tables.joined({one.name: one.learning_layout for one in MEMBERS})
#: Raise the number with any change to features or learning: a saved model of another version is rebuilt.
VERSION = f"7-{crc32(f'{LAYOUT}{_LEARNING_LAYOUT}'.encode()):08x}"

#: A lesson for ham, and one for spam, is half believed when the model had given it these log-odds.
DOUBTED = (7.8, -1.8)
DOUBT_SHARPNESS = 1.4


class Learner:
    def __init__(self) -> None:
        self.tables = np.zeros(Scorer.SIZE, np.uint8).data  # Unlike a bytearray, it gets huge pages.
        self._learning = np.zeros(_LEARNING_LAYOUT.itemsize, np.uint8).data
        self.scorer = Scorer(self.tables, tables.views(self._learning, _LEARNING_LAYOUT))

    def learn(
        self, features: Features, label: Label, source: Source, seed: int, known_sender: bool = False
    ) -> Score:
        """Returns the blend's score from before the lesson."""
        spam, features = label is Label.SPAM, features._replace(known_sender=known_sender)
        before = self.scorer.score(features, Kind.BLEND)
        lesson = Labelled(features, spam, source, seed, before, _belief(before, spam))
        self._tally(spam, source)
        for member in self.scorer.members.values():
            member.learn(lesson)
        return before

    def count(self, features: Features, spam: bool, source: Source) -> None:
        """The part of `learn` that the chi-squared member needs."""
        self._tally(spam, source)
        self.scorer.chi2.count(features, spam, source)

    def set_correspondents(self, hashes: Iterable[int]) -> None:
        """Say whom the site has written to. The store keeps no more than fit."""
        member = self.scorer.members[Correspondents.name]
        assert isinstance(member, Correspondents)
        member.replace(hashes)

    def dump(self) -> bytes:
        others = {name: member.dump() for name, member in self.scorer.members.items()}
        return msgspec.msgpack.encode((self.tables, self._learning, others))

    @classmethod
    def load(cls, saved: bytes) -> Self:
        self = cls()
        self.tables[:], self._learning[:], others = msgspec.msgpack.decode(
            saved, type=tuple[memoryview, memoryview, dict[str, bytes]]
        )
        for name, member in self.scorer.members.items():
            member.load(others[name])
        return self

    def _tally(self, spam: bool, source: Source) -> None:
        self.scorer.tables["lessons"][int(spam)] += 1
        self.scorer.tables["received"][int(spam)] += source is not Source.SENT


def _belief(before: Score, spam: bool) -> float:
    """The chi-squared member counts every lesson, so it comes to back a correction that keeps being made."""
    if not before.trained:
        return 1.0
    log_odds = before.shares["logistic"] + before.shares["chi2"]
    unsurprising = sigmoid((log_odds - DOUBTED[spam]) * (DOUBT_SHARPNESS if spam else -DOUBT_SHARPNESS))
    return max(unsurprising, 2 * (before.chi2 if spam else 1 - before.chi2) - 1)
