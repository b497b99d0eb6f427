"""Find the lessons that the rest of the ledger contradicts. Most of them are mislabelled."""

from collections.abc import Sequence
from typing import NamedTuple

from spamd.config.model import Kind
from spamd.evaluation import folds
from spamd.evaluation.protocol import Progress
from spamd.labels import Label
from spamd.store.ledger import Lesson

#: A lesson is suspect if the others give its label less chance than this. The `suspects` benchmark
#: shows the balance: higher finds more of the wrong labels, and more right ones with them.
DOUBT = 0.08
#: Three find as many as five do, in little over half the time.
FOLDS = 3


class Suspect(NamedTuple):
    lesson: Lesson
    #: What a model that never saw the lesson scores it.
    score: float

    @property
    def support(self) -> float:
        return self.score if self.lesson.label is Label.SPAM else 1 - self.score


def find(lessons: Sequence[Lesson], progress: Progress) -> list[Suspect]:
    """The most strongly contradicted come first."""
    # The logistic member judges alone: chi-squared is too sure of its mistakes, and the memory of
    # corrections would let one wrong label condemn the right ones on its near-duplicates.
    scores = folds.out_of_sample(lessons, folds.in_turn(lessons, FOLDS), Kind.BLEND, progress)
    suspects = (
        one for one in map(Suspect, lessons, [score.logistic for score in scores]) if one.support < DOUBT
    )
    return sorted(suspects, key=lambda one: one.support)
