"""Hands each lesson to the members. The same calls in the same order give the same bytes."""

from collections.abc import Iterable
from typing import Self
from zlib import crc32

import msgspec
import numpy as np

from spamd.config.model import Kind
from spamd.kernels import search
from spamd.labels import CORRECTIONS, Label, Source
from spamd.mail.features import Features, Starts
from spamd.mail.traits import TO_DOMAIN
from spamd.model import tables
from spamd.model.member import Labelled, Layout, Score, logit, sigmoid
from spamd.model.members import MEMBERS
from spamd.model.members.correspondents import Correspondents
from spamd.model.recent import Recent, RecentLessons
from spamd.model.scorer import LAYOUT, Scorer

# A bit for each feature that any lesson has had, and the lessons of each class at the last calibration.
_OWN: Layout = [("seen", "u1", 1 << 21), ("calibrated", "<i8", (2,))]
_LEARNING_LAYOUT = tables.joined({"model": _OWN} | {one.name: one.learning_layout for one in MEMBERS})
#: Raise the number with any change to features or learning: a saved model of another version is rebuilt.
VERSION = f"10-{crc32(f'{LAYOUT}{_LEARNING_LAYOUT}'.encode()):08x}"

#: Earlier lessons learned again after each new one, the classes in turn.
REPLAYS = 4
#: People mislabel mail. A ham lesson, and a spam lesson, is half believed at these log-odds.
DOUBTED = (9.0, -4.0)
#: Even so it teaches this much, so that a correction which keeps being made is learned.
LEAST_BELIEF = 0.05
#: Reports come with no ham to offset them, and losing ham is the worse error.
REPORT_WEIGHT = 0.3
#: Nobody has said that a sample of kept mail is good: it may be spam that was never reported.
SAMPLE_WEIGHT = 0.3
#: At full weight, one user's rescue let in 1 of 250 other spams.
RESCUE_WEIGHT = 0.6
#: The scale is derived again when a class has grown by a quarter, or by this many lessons.
CALIBRATE_EVERY = 1024


class Learner:
    def __init__(self) -> None:
        self.tables, self._learning = tables.empty(LAYOUT), tables.empty(_LEARNING_LAYOUT)
        learning = tables.views(self._learning, _LEARNING_LAYOUT)
        self.scorer, self._seen = Scorer(self.tables, learning), learning["model"]["seen"]
        self._recent, self._calibrated = RecentLessons(), learning["model"]["calibrated"]

    def learn(
        self, features: Features, label: Label, source: Source, seed: int, known_sender: bool = False
    ) -> Score:
        """Returns the blend's score from before the lesson."""
        spam, features = label is Label.SPAM, features._replace(known_sender=known_sender)
        before = self.scorer.score(features, Kind.BLEND)
        recent = self._to_keep(features, spam, source, seed, before)
        self._recent.add(recent)
        lesson = Labelled(features, spam, source, before, recent)
        count = self._tally(spam, source)
        for member in self.scorer.members.values():
            member.learn(lesson)
        self._replay(not spam, seed)
        if count - (last := self._calibrated.item(int(spam))) > min(CALIBRATE_EVERY, last // 4):
            self.scorer.combiner.calibrate(self._recent)
            self._calibrated[:] = self.scorer.tables["received"]
        return before

    def _to_keep(self, features: Features, spam: bool, source: Source, seed: int, before: Score) -> Recent:
        """A user's first report of a mail teaches little, and only what some earlier lesson had too.

        Or one report would condemn all mail with a firm's disclaimer and header. Its copies are stopped by
        the memory of corrections, and a report of a copy from another sender teaches the rest.
        """
        hashes, starts, weight = features.hashes, features.starts, _belief(before, spam)
        if source is Source.SAMPLE:
            weight *= SAMPLE_WEIGHT
        elif source in CORRECTIONS and not spam:
            weight *= RESCUE_WEIGHT
        is_report = spam and source in CORRECTIONS and before.trained
        if is_report and not before.rejectable and self._has_spam_from(features.correspondent):
            weight = 0  # One mailing is one lesson, however many report it.
        elif is_report and before.rejectable:
            kept = search.sighted(self._seen, hashes)
            hashes = np.frombuffer(hashes, np.uint32)[kept].tobytes()
            starts, weight = Starts(*np.searchsorted(kept, starts).tolist()), weight * REPORT_WEIGHT
        search.sight(self._seen, features.hashes)
        to_domain = str(features.traits[TO_DOMAIN])
        return Recent(
            hashes, starts, features.signs, spam, source, weight, features.correspondent, to_domain, seed
        )

    def _has_spam_from(self, sender: int) -> bool:
        return any(one.correspondent == sender for one in self._recent.lessons[True])

    def _replay(self, spam: bool, seed: int) -> None:
        for turn in range(REPLAYS):
            if lesson := self._recent.draw(spam != turn % 2, crc32(b"%d" % seed, turn) / 2**32):
                for member in self.scorer.combiner.members:
                    member.replay(lesson)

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
        return msgspec.msgpack.encode((self.tables, self._learning, self._recent))

    @classmethod
    def load(cls, saved: bytes) -> Self:
        self = cls()
        self.tables[:], self._learning[:], self._recent = msgspec.msgpack.decode(
            saved, type=tuple[memoryview, memoryview, RecentLessons]
        )
        return self

    def _tally(self, spam: bool, source: Source) -> int:
        self.scorer.tables["lessons"][int(spam)] += 1
        self.scorer.tables["received"][int(spam)] += source is not Source.SENT
        return int(self.scorer.tables["received"][int(spam)])


def for_learning(features: Features) -> Features:
    """Without their names, which are over half of their size."""
    return features._replace(traits={TO_DOMAIN: features.traits[TO_DOMAIN]}, text=b"", origins=b"")


def _belief(before: Score, spam: bool) -> float:
    if not before.trained:
        return 1.0
    beyond = logit(before.logistic) - DOUBTED[spam]
    return max(LEAST_BELIEF, sigmoid(beyond if spam else -beyond))
