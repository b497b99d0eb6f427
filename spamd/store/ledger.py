"""The ledger of lessons: the truth from which every model is made.

Each teacher has one vote on a message, and the message is one lesson, under the label that wins. Teaching
is safe to repeat. Every method joins the caller's transaction, if there is one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import NamedTuple

import structlog
from sqlalchemy import ColumnElement, bindparam, func, select, update

from spamd import metrics
from spamd.command import COMMAND
from spamd.labels import CORRECTIONS, Label, Source
from spamd.mail.parse import Mail, text_only
from spamd.store import clock, excerpts, retention, schema
from spamd.store.database import Database
from spamd.store.errors import DamagedError
from spamd.store.vote_batch import VoteBatch, batches
from spamd.store.votes import Outcome, Vote

__all__ = ["Head", "Ledger", "Lesson", "Outcome", "Vote", "lesson_id", "seed"]

PAGE = 200
ID_BYTES = 6


def lesson_id(digest: bytes) -> str:
    return digest[:ID_BYTES].hex()


def seed(digest: bytes) -> int:
    """The lesson's id as a number. It seeds replay, so the same lessons teach the same model anywhere."""
    return int.from_bytes(digest[:ID_BYTES])


class Head(NamedTuple):
    #: Changes when the ledger is replaced by another.
    identity: str
    #: Rises when a lesson is removed or changed: a model begun at an earlier revision is not exact.
    revision: int
    #: That of the last lesson added. Positions are never used twice.
    position: int
    #: Rises when the set of correspondents changes.
    correspondents: int


@dataclass(frozen=True, slots=True)
class Lesson:
    digest: bytes
    position: int
    label: Label
    source: Source
    teacher: str
    taught: datetime
    arrived: datetime
    known_sender: bool
    #: What it scored before it was learned; None until a trainer has seen it.
    score: float | None
    excerpt: bytes

    @property
    def id(self) -> str:
        return lesson_id(self.digest)

    @property
    def mail(self) -> Mail:
        """Unpacked on each use."""
        try:
            mail = excerpts.decode(self.excerpt)
        except DamagedError:
            raise DamagedError(
                f"lesson {self.id} is damaged: run `{COMMAND} lessons forget {self.id}`"
            ) from None
        # The excerpt may be from a recipient's copy, whose vote has since been withdrawn.
        return text_only(mail) if self.source is Source.SENT else mail


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    def teach(self, votes: Sequence[Vote], now: datetime | None = None) -> list[Outcome]:
        outcomes: list[Outcome] = []
        with self.database.write() as connection:
            for batch in batches(votes):
                changes = VoteBatch(connection, {vote.digest for vote in batch}, now or datetime.now(UTC))
                outcomes += map(changes.cast, batch)
                changes.record()
            if Outcome.LEARNED in outcomes or Outcome.RELABELLED in outcomes:
                retention.enforce_cap(connection, self.database.settings.store)
            self.database.after_commit(partial(_report, votes, outcomes))
        return outcomes

    def withdraw(self, digest: bytes, teacher: str) -> bool:
        """Take back a user's vote, and say whether there was one."""
        return bool(self.withdraw_all([(teacher, digest)]))

    def withdraw_all(self, votes: Sequence[tuple[str, bytes]]) -> int:
        """Take back votes, each named by its teacher and digest, and say how many there were."""
        count, log = 0, structlog.get_logger().info
        with self.database.write() as connection:
            for batch in batches(votes):
                changes = VoteBatch(connection, {digest for _, digest in batch}, datetime.now(UTC))
                for teacher, digest in batch:
                    if changes.withdraw(digest, teacher):
                        count += 1
                        self.database.after_commit(
                            partial(log, "lesson withdrawn", id=lesson_id(digest), user=teacher)
                        )
                changes.record()
        return count

    def expire(self, now: datetime | None = None) -> None:
        """`now` is believed. Without it, the time is that of the trusted clock."""
        with self.database.write() as connection:
            now = now or clock.trusted_now(self.database)
            expired = retention.expire(connection, self.database.settings.store, now)
        if any(expired.values()):
            structlog.get_logger().info("expired", as_of=f"{now:%F}", **expired)

    def record_scores(self, scores: Mapping[bytes, float]) -> None:
        """Note what lessons, by digest, scored before they were learned. The first note stands."""
        lessons = schema.lessons
        unscored = update(lessons).where(lessons.c.digest == bindparam("d"), lessons.c.score.is_(None))
        with self.database.write() as connection:
            if scores:
                connection.execute(
                    unscored, [{"d": digest, "score": score} for digest, score in scores.items()]
                )

    def head(self) -> Head:
        with self.database.read() as connection:
            return Head(*connection.execute(select(schema.head)).one())

    def counts(self) -> dict[Label, int]:
        with self.database.read() as connection:
            return retention.counts(connection)

    def received(self) -> dict[Label, int]:
        """The lessons that count towards a trained model: all but sent mail."""
        census = self.census()
        return {label: sum(census[label, one] for one in Source if one is not Source.SENT) for label in Label}

    def census(self) -> dict[tuple[Label, Source], int]:
        kind = (schema.lessons.c.label, schema.lessons.c.source)
        with self.database.read() as connection:
            rows = connection.execute(select(*kind, func.count()).group_by(*kind))
            return dict.fromkeys(product(Label, Source), 0) | {
                (label, source): n for label, source, n in rows
            }

    def corrections(self, since: datetime) -> dict[Label, int]:
        """How many of users' reports (spam) and rescues (ham) since then still stand."""
        votes = schema.votes.c
        query = select(votes.label, func.count()).where(votes.source.in_(CORRECTIONS), votes.taught >= since)
        with self.database.read() as connection:
            return dict.fromkeys(Label, 0) | dict(connection.execute(query.group_by(votes.label)).all())

    def count_after(self, position: int) -> int:
        return self._count(schema.lessons.c.position > position)

    def count_unscored(self) -> int:
        """The lessons that no trainer has reported on yet."""
        return self._count(schema.lessons.c.score.is_(None))

    def _count(self, condition: ColumnElement[bool]) -> int:
        with self.database.read() as connection:
            return connection.execute(select(func.count()).where(condition)).scalar_one()

    def newest(self, position: int) -> datetime | None:
        """When the last lesson up to a position was taught."""
        lessons = schema.lessons.c
        query = select(lessons.taught).where(lessons.position <= position).order_by(lessons.position.desc())
        with self.database.read() as connection:
            taught: datetime | None = connection.scalar(query.limit(1))
        return taught

    def page(self, after: int, size: int, *conditions: ColumnElement[bool]) -> list[Lesson]:
        """The next lessons after a position, in order."""
        lessons, mails = schema.lessons, schema.excerpts
        query = select(lessons, mails.c.mail).join(mails, mails.c.digest == lessons.c.digest)
        query = query.where(lessons.c.position > after, *conditions).order_by(lessons.c.position).limit(size)
        with self.database.read() as connection:
            return [Lesson(*row) for row in connection.execute(query)]

    def lessons(self, *conditions: ColumnElement[bool]) -> Iterator[Lesson]:
        """Every lesson, in order. No transaction stays open between pages."""
        position = 0
        while page := self.page(position, PAGE, *conditions):
            yield from page
            position = page[-1].position


def _report(votes: Sequence[Vote], outcomes: Sequence[Outcome]) -> None:
    log = structlog.get_logger()
    for vote, outcome in zip(votes, outcomes, strict=True):
        if outcome in (Outcome.LEARNED, Outcome.RELABELLED):
            metrics.LESSONS.labels(vote.label, vote.source).inc()
        log.info(
            "lesson",
            id=lesson_id(vote.digest),
            label=str(vote.label),
            source=str(vote.source),
            user=vote.teacher,
            outcome=str(outcome),
        )
