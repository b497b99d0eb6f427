"""Keeps the newest lessons of each class: to learn them again, and to see which way the model leans.

A model that has just been taught one class favours it. Its scores for the lessons themselves do not show
that, since it knows them by heart. Each one's score less what its own steps added does.
"""

from random import Random

import msgspec
import numpy as np

#: Lessons kept of each class.
SIZE = 700
# Log-odds this far from the balance point still pull on it, so that it rests on many lessons, not a few.
_SOFTNESS = 12.0
_SIGNS = np.array([[-1.0], [1.0]])


class ReplayEntry(msgspec.Struct, array_like=True):
    slots: bytes
    edges: bytes
    scales: list[float]
    #: How far it is believed, from 0 to 1.
    weight: float
    #: Whether it is sent mail, which has no header to learn.
    sent: bool
    #: What its own steps have added to its log-odds.
    own: float = 0.0


class Replay(msgspec.Struct, array_like=True):
    """Every pair is for ham and for spam. Each class is a ring of SIZE places."""

    lessons: tuple[list[ReplayEntry], list[ReplayEntry]] = msgspec.field(default_factory=lambda: ([], []))
    added: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    #: For each place, as float64: its lesson's log-odds as if unlearned, and then its weight in the balance.
    gauges: bytearray = msgspec.field(default_factory=lambda: bytearray(2 * 2 * SIZE * 8))
    balance: float = 0.0

    def add(self, lesson: ReplayEntry, spam: bool, weight: float) -> int:
        """Returns its place."""
        place = self.added[spam] % SIZE
        self.added[spam] += 1
        self.lessons[spam][place : place + 1] = [lesson]
        _floats(self.gauges)[2 * SIZE + spam * SIZE + place] = weight
        return place

    def draw(self, spam: bool, dice: Random) -> int:
        """A place, the newer the likelier."""
        age = int(dice.random() ** 2 * len(self.lessons[spam]))
        return (self.added[spam] - 1 - age) % SIZE

    def observe(self, spam: bool, place: int, log_odds: float) -> None:
        _floats(self.gauges)[spam * SIZE + place] = log_odds - self.lessons[spam][place].own

    def rebalance(self) -> None:
        """Take a Newton step towards the log-odds at which the two classes would err alike."""
        unlearned, weight = np.frombuffer(self.gauges).reshape(2, 2, SIZE)
        error = 0.5 - np.tanh((unlearned - self.balance) * (_SIGNS / (2 * _SOFTNESS))) / 2
        pull = error * weight / (weight.sum(1, keepdims=True) + 1e-9)
        step = _SOFTNESS * float((pull * _SIGNS).sum() / ((pull * (1 - error)).sum() + 1e-3))
        self.balance -= max(-1.0, min(1.0, step))


def _floats(buffer: bytearray) -> "memoryview[float]":
    return memoryview(buffer).cast("d")
