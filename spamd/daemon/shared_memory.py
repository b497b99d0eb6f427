"""Memory that one process writes and its forked relatives read, with no lock and no copy.

There are two slots. The writer fills the one that is not current and then raises the generation, so a
writer that dies halfway leaves the last good value in place.
"""

import mmap
import pickle
from collections.abc import Callable
from typing import Generic, TypeVar

from spamd.model.learner import Learner
from spamd.model.scorer import Scorer

T = TypeVar("T")

_LARGEST_VALUE = 256 * 1024 * 1024  # Pages that are never written cost nothing.


class DoubleBuffer:
    def __init__(self, size: int) -> None:
        self._generation = memoryview(mmap.mmap(-1, 8)).cast("Q")
        self._slots = [memoryview(mmap.mmap(-1, size)) for _ in range(2)]
        self.slots = [slot.toreadonly() for slot in self._slots]

    @property
    def generation(self) -> int:
        """How many values have been posted."""
        return self._generation[0]

    def post(self, value: bytes | bytearray | memoryview) -> None:
        self._slots[(self.generation + 1) % 2][: len(value)] = value
        self._generation[0] += 1

    def read(self, use: Callable[[int], T]) -> T:
        """Return `use(index of the current slot)`, from a run during which that slot stayed current."""
        while True:
            generation = self.generation
            result = use(generation % 2)
            if self.generation == generation:
                return result


class LiveModel:
    """The model as the trainer last published it."""

    def __init__(self) -> None:
        self._buffer = DoubleBuffer(Scorer.SIZE)
        self._scorers = [Scorer(slot) for slot in self._buffer.slots]

    @property
    def is_published(self) -> bool:
        return self._buffer.generation > 0

    def publish(self, learner: Learner) -> None:
        self._buffer.post(learner.tables)

    def read(self, use: Callable[[Scorer | None], T]) -> T:
        return self._buffer.read(lambda at: use(self._scorers[at] if self.is_published else None))


class Live(Generic[T]):
    """Called, it gives a copy of the value that was last posted. Each process unpickles that once."""

    def __init__(self, first: T) -> None:
        self._buffer = DoubleBuffer(_LARGEST_VALUE)
        self._seen = 0, first

    @property
    def is_published(self) -> bool:
        return self._buffer.generation > 0

    def post(self, value: T) -> None:
        pickled = pickle.dumps(value)
        self._buffer.post(len(pickled).to_bytes(8) + pickled)

    def __call__(self) -> T:
        if (generation := self._buffer.generation) != self._seen[0]:
            self._seen = generation, pickle.loads(self._buffer.read(self._copy))
        return self._seen[1]

    def _copy(self, at: int) -> bytes:
        """A slot that is being overwritten must never be unpickled."""
        slot = self._buffer.slots[at]
        return bytes(slot[8 : 8 + int.from_bytes(slot[:8])])
