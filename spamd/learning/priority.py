"""Keeps long work from delaying mail that is scored on the same cores."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def yielding_cpu(items: Iterable[T]) -> Iterator[T]:
    """Offer the core after each item. At a low priority alone, mail waits for the rest of our time slice."""
    for item in items:
        yield item
        os.sched_yield()
