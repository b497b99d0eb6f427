"""The tables that scoring reads, as views over one flat buffer. All zeros is the empty model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamd.mail.features import SLOTS
from spamd.model import chi2, memory

#: Past this, those that were last written to longest ago expire.
MAX_CORRESPONDENTS = 200_000

# A pair is for ham and for spam.
LAYOUT = np.dtype(
    [
        ("lessons", "<i8", 2),
        ("received", "<i8", 2),
        ("counted", "<i8", 2),
        ("known", "<i8", 2),
        ("offset", "<f8", 1),
        ("correspondent_count", "<i8", 1),
        ("correspondents", "<i8", MAX_CORRESPONDENTS),
        ("corrections", "<u4", memory.SIZE),
        ("weights", "<f4", SLOTS),
        ("counts", "<u2", (chi2.END_SLOT - chi2.FIRST_SLOT, 2)),
    ]
)


class Tables:
    def __init__(self, buffer: Any) -> None:
        views = np.frombuffer(buffer, LAYOUT, 1)
        self.lessons: NDArray[np.int64] = views["lessons"][0]
        #: The lessons that are not sent mail.
        self.received: NDArray[np.int64] = views["received"][0]
        #: The lessons that `counts` stands for.
        self.counted: NDArray[np.int64] = views["counted"][0]
        #: The lessons from senders that the site had written to.
        self.known: NDArray[np.int64] = views["known"][0]
        #: How far the logistic member leans towards spam, on mail that it has not learned.
        self.offset: NDArray[np.float64] = views["offset"][0]
        self.correspondent_count: NDArray[np.int64] = views["correspondent_count"][0]
        #: In rising order.
        self.correspondents: NDArray[np.int64] = views["correspondents"][0]
        self.corrections: NDArray[np.uint32] = views["corrections"][0]
        self.weights: NDArray[np.float32] = views["weights"][0]
        self.counts: chi2.Counts = views["counts"][0]
