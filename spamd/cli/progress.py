"""Progress bars: on standard error, only on a terminal, and only once a job has taken a moment."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 0.5


def progress(
    iterable: Iterable[T], what: str = "", total: int | None = None, unit: str = "messages"
) -> Iterable[T]:
    if not sys.stderr.isatty():
        return iterable
    from tqdm import tqdm  # Slow to import, and scripts never need it.

    return tqdm(iterable, what, total, leave=False, delay=QUIET_SECONDS, unit=f" {unit}")
