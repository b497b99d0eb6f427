"""A queue in shared memory from one process to another. It costs no system call, and outlasts both."""

import mmap
import threading

_WRITTEN, _READ = 0, 1


class Ring:
    def __init__(self, size: int) -> None:
        self._bytes, self._size = mmap.mmap(-1, size), size
        self._totals = memoryview(mmap.mmap(-1, 16)).cast("Q")
        self._writing = threading.Lock()

    def put(self, item: bytes) -> bool:
        """Never waits for the reader: with no room, it says False."""
        framed = len(item).to_bytes(4) + item
        with self._writing:
            written = self._totals[_WRITTEN]
            if written + len(framed) > self._totals[_READ] + self._size:
                return False
            at = written % self._size
            before_the_end = framed[: self._size - at]
            self._bytes[at : at + len(before_the_end)] = before_the_end
            self._bytes[: len(framed) - len(before_the_end)] = framed[len(before_the_end) :]
            self._totals[_WRITTEN] = written + len(framed)
        return True

    def drain(self) -> list[bytes]:
        read, written = self._totals[_READ], self._totals[_WRITTEN]
        start, size = read % self._size, written - read
        taken = self._bytes[start : start + size]
        taken += self._bytes[: size - len(taken)]
        self._totals[_READ] = written
        items, at = [], 0
        while at < size:
            end = at + 4 + int.from_bytes(taken[at : at + 4])
            items.append(taken[at + 4 : end])
            at = end
        return items
