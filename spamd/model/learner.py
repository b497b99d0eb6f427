"""Learns lessons into the model's tables. The same lessons in the same order give the same bytes."""

import math
import random
from collections.abc import Iterable
from typing import Self

import msgspec
import numpy as np

from spamd.config.model import Kind
from spamd.labels import Label, Source
from spamd.mail.features import SLOTS, Features
from spamd.model.scorer import Score, Scorer, scales

VERSION = 1
POOL = 1000


class Learner:
    VERSION = VERSION

    def __init__(self) -> None:
        self.tables = bytearray(Scorer.SIZE)
        self.scorer = Scorer(self.tables)
        self._squares = np.zeros(SLOTS, np.float32)
        self._pools: tuple[list[Features], list[Features]] = ([], [])

    def learn(
        self, features: Features, label: Label, source: Source, seed: int, known_sender: bool = False
    ) -> Score:
        before = self.scorer.score(features, Kind.BLEND)
        spam, dice = int(label is Label.SPAM), random.Random(seed)
        self.scorer.taught[spam] += 1
        self.scorer.counts[features.slots[: features.edges[3]], spam] += 1
        self._step(features, spam)
        self._pools[spam].append(features)
        del self._pools[spam][:-POOL]
        for turn in range(8):
            if pool := self._pools[turn % 2]:
                self._step(dice.choice(pool), turn % 2)
        return before

    def _step(self, features: Features, spam: int) -> None:
        slots, scale = features.slots.astype(np.intp), scales(features)
        weights = self.scorer.weights[slots]
        error = spam - 1 / (1 + math.exp(-max(-30, min(30, float((weights * scale).sum())))))
        if abs(error) > 0.002:
            gradient = scale * error
            self._squares[slots] = squares = self._squares[slots] + gradient * gradient
            self.scorer.weights[slots] = weights + 0.25 * gradient / np.sqrt(squares + 1e-2)

    def set_correspondents(self, hashes: Iterable[int]) -> None:
        pass

    def dump(self) -> bytes:
        pools = [[(one.slots.tobytes(), one.edges.tolist()) for one in pool] for pool in self._pools]
        return msgspec.msgpack.encode((self.tables, self._squares.data, pools))

    @classmethod
    def load(cls, saved: bytes) -> Self:
        self = cls()
        self.tables[:], squares, pools = msgspec.msgpack.decode(saved)
        self._squares[:] = np.frombuffer(squares, np.float32)
        for pool, kept in zip(self._pools, pools, strict=True):
            pool.extend(
                Features(np.frombuffer(slots, np.uint32), np.array(edges), 0) for slots, edges in kept
            )
        return self
