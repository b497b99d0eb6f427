"""A model, and its place in the ledger."""

from collections.abc import Callable, Iterator
from typing import Self

from spamd import metrics
from spamd.learning.priority import yielding_cpu
from spamd.learning.read_ahead import features_of
from spamd.mail.features import Features
from spamd.model.learner import Learner
from spamd.store import correspondents, models
from spamd.store.errors import DamagedError, StoreError
from spamd.store.ledger import Head, Ledger, Lesson, seed
from spamd.store.models import Checkpoint

#: Lessons learned between two looks at the ledger: about a tenth of a second's work.
STEP = 200


class LedgerFollower:
    def __init__(self, ledger: Ledger, learner: Learner, identity: str, mark: Checkpoint) -> None:
        self.ledger, self.learner, self.identity, self.mark = ledger, learner, identity, mark
        self.saved_mark: Checkpoint | None = None
        self.caught_up = False
        self.correspondents: int | None = None
        self._scores: dict[bytes, float] = {}

    @classmethod
    def beginner(cls, ledger: Ledger) -> Self:
        head = ledger.head()
        return cls(ledger, Learner(), head.identity, Checkpoint(head.revision, 0))

    @classmethod
    def saved(cls, ledger: Ledger) -> Self | None:
        with ledger.database.read():
            if not (mark := models.mark(ledger.database)):
                return None
            try:
                follower = cls(ledger, models.load(ledger.database), ledger.head().identity, mark)
            except DamagedError as error:
                metrics.failed("trainer", f"the saved model is damaged, and will be rebuilt: {error}")
                return None
        follower.saved_mark = mark
        return follower

    @classmethod
    def exact(cls, ledger: Ledger) -> Self:
        """One that will be exactly what the ledger teaches, once it has caught up."""
        with ledger.database.read():
            mark = models.mark(ledger.database)
            is_exact = mark and mark.revision == ledger.head().revision
            return (is_exact and cls.saved(ledger)) or cls.beginner(ledger)

    def belongs_to(self, head: Head) -> bool:
        """False once the ledger has been replaced, by a restore or by an older copy of itself."""
        revision, position = self.mark
        return self.identity == head.identity and revision <= head.revision and position <= head.position

    def study(self, read: Callable[[Lesson], Features] = features_of) -> int:
        """Learn the next few lessons, and say how many. Whatever is raised, no lesson is skipped."""
        with self.ledger.database.read():
            head = self.ledger.head()
            if not self.belongs_to(head):
                self.caught_up = False
                return 0
            lessons = self.ledger.page(self.mark.position, STEP)
            if self.correspondents != head.correspondents:
                self.learner.set_correspondents(correspondents.everyone(self.ledger.database))
                self.correspondents = head.correspondents
        # One job at a time is faster than both in turn, which overflow the processor's caches.
        featured = [(lesson, read(lesson)) for lesson in yielding_cpu(lessons)]
        for lesson, found in yielding_cpu(featured):
            prior = self.learner.learn(
                found, lesson.label, lesson.source, seed(lesson.digest), lesson.known_sender
            )
            self.mark = Checkpoint(self.mark.revision, lesson.position)
            if lesson.score is None:
                self._scores[lesson.digest] = float(prior.value)
        self.caught_up = len(lessons) < STEP
        return len(lessons)

    def catch_up(self, read: Callable[[Lesson], Features] = features_of) -> Iterator[None]:
        """Yields once a lesson."""
        self.caught_up = False
        while not self.caught_up:
            learned = self.study(read)
            if not (learned or self.caught_up):
                raise StoreError(f"{self.ledger.database.name} was replaced while it was read: try again")
            yield from [None] * learned

    def record_scores(self) -> None:
        self.ledger.record_scores(self._scores)
        self._scores = {}

    def save(self) -> None:
        if self.mark != self.saved_mark:
            self.record_scores()
            models.save(self.ledger.database, self.learner, self.identity, self.mark)
            self.saved_mark = self.mark
