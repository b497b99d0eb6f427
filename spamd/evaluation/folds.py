"""Score the site's lessons out of sample: each by a model that was taught the other folds."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spamd.command import COMMAND
from spamd.config.model import Kind
from spamd.errors import SpamdError
from spamd.evaluation.cores import on_all_cores
from spamd.evaluation.protocol import Progress
from spamd.labels import Label
from spamd.mail.features import features
from spamd.model.learner import Learner
from spamd.model.readiness import MIN_LESSONS
from spamd.model.scorer import Score
from spamd.store.ledger import Lesson, seed

#: With this many of each class, every fold's model is trained, however few the folds.
FEWEST = 2 * MIN_LESSONS


def _require_enough(lessons: Sequence[Lesson]) -> None:
    counts = Counter(lesson.label for lesson in lessons)
    if min(counts[label] for label in Label) < FEWEST:
        raise SpamdError(
            f"too few lessons to test one against the rest: there are {counts[Label.SPAM]:,} spam and "
            f"{counts[Label.HAM]:,} ham, and it takes {FEWEST} of each. Add some with `{COMMAND} learn`"
        )


def in_turn(lessons: Sequence[Lesson], count: int) -> list[int]:
    """Deal each class round the folds, so that a lesson's neighbours help to judge it."""
    return [place % count for place in _places(lessons)]


def in_runs(lessons: Sequence[Lesson], count: int) -> list[int]:
    """Cut each class into runs, so that a thread or a campaign is mostly as new to the model as live mail."""
    sizes = Counter(lesson.label for lesson in lessons)
    return [at * count // sizes[one.label] for one, at in zip(lessons, _places(lessons), strict=True)]


def _places(lessons: Sequence[Lesson]) -> Iterable[int]:
    seen = Counter[Label]()
    for lesson in lessons:
        yield seen[lesson.label]
        seen[lesson.label] += 1


def out_of_sample(
    lessons: Sequence[Lesson], folds: Sequence[int], kind: Kind, progress: Progress
) -> list[Score]:
    _require_enough(lessons)
    mail = [features(lesson.mail) for lesson in progress(lessons, "Reading", len(lessons), "lessons")]

    def score_fold(fold: int) -> list[Score]:
        learner = Learner()
        for lesson, found, its_fold in zip(lessons, mail, folds, strict=True):
            if its_fold != fold:
                learner.learn(found, lesson.label, lesson.source, seed(lesson.digest), lesson.known_sender)
        held_out = (found for found, its_fold in zip(mail, folds, strict=True) if its_fold == fold)
        return [learner.scorer.score(found, kind) for found in held_out]

    count = max(folds) + 1
    by_fold = list(map(iter, progress(on_all_cores(score_fold, range(count)), "Scoring", count, "folds")))
    return [next(by_fold[fold]) for fold in folds]
