"""Score the site's lessons out of sample: each by a model that was taught the other folds."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from spamd.config.model import Kind
from spamd.errors import SpamdError
from spamd.labels import Label
from spamd.mail.features import features
from spamd.model.learner import Learner
from spamd.model.scorer import MIN_LESSONS, Score
from spamd.store.ledger import Lesson, seed

#: With this many of each class, every fold's model is trained, however few the folds.
FEWEST = 2 * MIN_LESSONS

#: Wraps each pass over the lessons, to show its progress.
Watch = Callable[[Sequence[Lesson], str], Iterable[Lesson]]


def _require_enough(lessons: Sequence[Lesson]) -> None:
    counts = Counter(lesson.label for lesson in lessons)
    if min(counts[label] for label in Label) < FEWEST:
        raise SpamdError(
            f"too few lessons to test one against the rest: there are {counts[Label.SPAM]:,} spam and "
            f"{counts[Label.HAM]:,} ham, and it takes {FEWEST} of each. Add some with `spamd learn`"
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


def out_of_sample(lessons: Sequence[Lesson], folds: Sequence[int], kind: Kind, watch: Watch) -> list[Score]:
    _require_enough(lessons)
    learners = [Learner() for _ in range(max(folds) + 1)]
    for lesson, fold in zip(watch(lessons, "Learning"), folds, strict=True):
        found = features(lesson.mail)
        for learner in learners[:fold] + learners[fold + 1 :]:
            learner.learn(found, lesson.label, lesson.source, seed(lesson.digest), lesson.known_sender)
    return [
        learners[fold].scorer.score(features(lesson.mail), kind)
        for lesson, fold in zip(watch(lessons, "Scoring"), folds, strict=True)
    ]
