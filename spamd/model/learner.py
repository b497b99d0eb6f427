"""Learns lessons into the model's tables. The same calls in the same order give the same bytes.

People mislabel mail, so a lesson that the model strongly contradicts is hardly believed. The memory of
corrections still acts on it, for that mail's near-duplicates.
"""

from collections.abc import Iterable
from random import Random
from typing import Self

import msgspec
import numpy as np

from spamd.config.model import Kind
from spamd.labels import CORRECTIONS, SAMPLES, Label, Source
from spamd.mail.features import SLOTS, Features, Group
from spamd.model import chi2, logistic, memory
from spamd.model.logistic import CONTENT, JUDGES, sigmoid
from spamd.model.memory import Match
from spamd.model.readiness import MIN_LESSONS
from spamd.model.replay import Replay, ReplayEntry
from spamd.model.scorer import THRESHOLD, Score, Scorer, Weighing
from spamd.model.tables import MAX_CORRESPONDENTS

#: Raise it with any change to features or learning: a saved model of another version is rebuilt.
VERSION = 6

#: Earlier lessons learned again after each new one, the classes in turn.
REPLAYS = 16
#: A lesson for ham, and one for spam, is half believed when the model had given it these log-odds.
DOUBTED = (7.8, -1.8)
DOUBT_SHARPNESS = 1.4
#: Of a user's rescue and report. Reports come with no ham to offset them, and losing ham is the worse error.
CORRECTION_WEIGHTS = (0.65, 0.35)
SAMPLE_WEIGHT = 0.15
#: Corrections are no fair sample of their class, so they have less say in the balance.
CORRECTION_SAY = 0.3
#: A lesson that was right by less than this, in log-odds, is remembered as a correction too.
NARROWLY = 1.0

_MIN_WEIGHT = 0.02


class Learner:
    def __init__(self) -> None:
        self.tables = np.zeros(Scorer.SIZE, np.uint8).data  # Unlike a bytearray, it gets huge pages.
        self.scorer = Scorer(self.tables)
        self._squares = np.zeros(SLOTS, np.float32)
        #: The marks of ham lessons: footers and templates, which a user's report must not condemn.
        self._familiar = np.zeros(memory.SIZE, np.uint32)
        self._replay = Replay()

    def learn(
        self, features: Features, label: Label, source: Source, seed: int, known_sender: bool = False
    ) -> Score:
        """Returns the blend's score from before the lesson."""
        spam, weighing = label is Label.SPAM, self.scorer.weigh(features, known_sender)
        before = self.scorer.score_of(weighing, Kind.BLEND)
        belief = _belief(weighing, spam) if before.trained else 1.0
        self._remember(features, spam, source, weighing if before.trained else None)
        self.count(features, spam, source, known_sender)
        self._study(features, spam, source, belief)
        self._revise(not spam, Random(seed))
        return before

    def count(self, features: Features, spam: bool, source: Source, known_sender: bool = False) -> None:
        """The part of `learn` that the chi-squared member needs."""
        tables, side, rows = self.scorer.tables, int(spam), chi2.rows(features)
        tables.lessons[side] += 1
        tables.known[side] += known_sender
        if source is Source.SENT:
            rows = rows[features.edges[Group.TITLE_WORDS] - features.edges[Group.HEADER_WORDS] :]
        else:
            tables.received[side] += 1
        counts = tables.counts[:, side]
        if tables.counted[side] == np.iinfo(counts.dtype).max:
            counts >>= 1
            tables.counted[side] >>= 1
        counts[rows] += 1
        tables.counted[side] += 1

    def set_correspondents(self, hashes: Iterable[int]) -> None:
        """Say whom the site has written to. The store keeps no more than fit."""
        known, tables = np.unique(np.fromiter(hashes, np.int64)), self.scorer.tables
        tables.correspondents[:] = np.pad(known, (0, MAX_CORRESPONDENTS - len(known)))
        tables.correspondent_count[0] = len(known)

    def dump(self) -> bytes:
        return msgspec.msgpack.encode((self.tables, self._squares.data, self._familiar.data, self._replay))

    @classmethod
    def load(cls, saved: bytes) -> Self:
        self = cls()
        tables, squares, familiar, self._replay = msgspec.msgpack.decode(
            saved, type=tuple[memoryview, memoryview, memoryview, Replay]
        )
        self.tables[:] = tables
        self._squares[:] = np.frombuffer(squares, np.float32)
        self._familiar[:] = np.frombuffer(familiar, np.uint32)
        return self

    def _remember(self, features: Features, spam: bool, source: Source, before: Weighing | None) -> None:
        corrections, marks = self.scorer.tables.corrections, memory.marks(features)
        if not spam:
            memory.add(self._familiar, marks[Match.REPORTED])
        if before is None or source in SAMPLES:
            return
        if not spam:
            memory.remove(corrections, marks[Match.REPORTED])
            if before.blend > THRESHOLD - NARROWLY:
                memory.add(corrections, marks[Match.RESCUED])
            return
        memory.remove(corrections, marks[Match.RESCUED])
        if before.blend < THRESHOLD + NARROWLY:
            own = marks[Match.REPORTED]
            memory.add(corrections, own[~memory.holds(self._familiar, own)] if source in CORRECTIONS else own)
        if before.match is Match.CLONED:  # A second report: it is a campaign that changes its links.
            memory.remove(corrections, marks[Match.CLONED])
        elif before.blend < THRESHOLD and features.link_digest:
            memory.add(corrections, marks[Match.CLONED])

    def _study(self, features: Features, spam: bool, source: Source, belief: float) -> None:
        weight = say = belief
        if source in CORRECTIONS:
            weight, say = belief * CORRECTION_WEIGHTS[spam], belief * CORRECTION_SAY
        elif source in SAMPLES:
            weight, say = belief * SAMPLE_WEIGHT, belief * (source is Source.SAMPLE)
        if weight >= _MIN_WEIGHT:
            slots, edges = features.slots, features.edges
            lesson = ReplayEntry(
                slots.tobytes(), edges.tobytes(), logistic.scales(edges), weight, source is Source.SENT
            )
            self._step(spam, self._replay.add(lesson, spam, say))

    def _revise(self, spam: bool, dice: Random) -> None:
        replay, tables = self._replay, self.scorer.tables
        for _ in range(REPLAYS):
            if replay.lessons[spam]:
                self._step(spam, replay.draw(spam, dice))
            spam = not spam
        if (fewest := min(tables.received.tolist())) >= MIN_LESSONS:
            replay.rebalance()
            tables.offset[0] = replay.balance * fewest / (fewest + MIN_LESSONS / 2)

    def _step(self, spam: bool, place: int) -> None:
        lesson, weights = self._replay.lessons[spam][place], self.scorer.tables.weights
        slots, edges = np.frombuffer(lesson.slots, np.uint32), np.frombuffer(lesson.edges, np.intp)
        sums = logistic.group_sums(weights, slots, edges, lesson.scales)
        opinions = [(judge, sum(sums[judge.groups])) for judge in JUDGES]
        self._replay.observe(spam, place, sum([judge.share * opinion for judge, opinion in opinions]))
        margin = logistic.MARGIN if spam else -logistic.MARGIN
        for judge, opinion in opinions:
            error = (spam - sigmoid(opinion - margin)) * lesson.weight
            if abs(error) >= logistic.MIN_ERROR and (judge is CONTENT or not lesson.sent):
                gradients = [error * scale for scale in lesson.scales[judge.groups]]
                gain = logistic.descend(weights, self._squares, judge, slots, edges, gradients)
                lesson.own += judge.share * gain / error


def _belief(before: Weighing, spam: bool) -> float:
    """The chi-squared member counts every lesson, so it comes to back a correction that keeps being made."""
    unsurprising = sigmoid((before.members - DOUBTED[spam]) * (DOUBT_SHARPNESS if spam else -DOUBT_SHARPNESS))
    return max(unsurprising, 2 * (before.chi2 if spam else 1 - before.chi2) - 1)
