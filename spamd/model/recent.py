"""The newest lessons of each class: to learn them again, and to calibrate the score by."""

import msgspec

from spamd.labels import Source
from spamd.mail.features import Starts
from spamd.mail.signs import Sign

#: Lessons kept of each class.
SIZE = 700


class Recent(msgspec.Struct, array_like=True, gc=False):
    hashes: bytes
    starts: Starts
    signs: tuple[Sign, ...]
    spam: bool
    source: Source
    #: How much it teaches, from 0 to 1.
    weight: float
    correspondent: int
    to_domain: str
    #: Decides which fold of the cross-validation it is in.
    seed: int


class RecentLessons(msgspec.Struct, array_like=True):
    """Every pair is for ham and for spam."""

    #: The oldest first.
    lessons: tuple[list[Recent], list[Recent]] = msgspec.field(default_factory=lambda: ([], []))

    def add(self, lesson: Recent) -> None:
        kept = self.lessons[lesson.spam]
        kept.append(lesson)
        del kept[:-SIZE]

    def draw(self, spam: bool, chance: float) -> Recent | None:
        """`chance` is from 0 to below 1. The newer the likelier."""
        kept = self.lessons[spam]
        return kept[-1 - int(chance**2 * len(kept))] if kept else None
