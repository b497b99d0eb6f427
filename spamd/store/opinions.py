"""Users' recent opinions, and what became of each: taught, waiting for backing, or held for review.

The excerpt of one that is taught is in the ledger. That of one which is dropped is gone.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    LargeBinary,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from spamd.labels import Label, Source
from spamd.store import registers, schema
from spamd.store.schema import Moment, metadata, word
from spamd.store.vote_batch import batches

#: How long an opinion can back another, and counts in its user's record.
LIFE = timedelta(days=30)
#: A batch that nobody reviews is dropped this long after its last move.
HELD_FOR = timedelta(days=14)
#: A move that comes this soon after a held one joins its batch.
BATCH_OPEN = timedelta(days=1)
MAX_OPINIONS = 50_000


class State(StrEnum):
    TAUGHT = "taught"
    WAITING = "waiting"
    #: It waits, and more users say the opposite.
    OUTVOTED = "outvoted"
    HELD = "held"
    DROPPED = "dropped"


class Reason(StrEnum):
    """Why a batch is held."""

    MASS_MOVE = "mass-move"
    ACCOUNT_SHARE = "account-share"
    DOMAIN_SHARE = "domain-share"
    MAILBOX_RESTORE = "mailbox-restore"
    USER_RULE = "user-rule"
    NOT_FILED = "not-filed"
    BACKUP_RESTORE = "backup-restore"


opinions = Table(
    "opinions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("teacher", Text, primary_key=True),
    Column("label", word(Label), primary_key=True),
    Column("source", word(Source), nullable=False),
    Column("made", Moment, nullable=False),
    Column("arrived", Moment),
    Column("sender", BigInteger, nullable=False),
    Column("signature", LargeBinary, nullable=False),
    Column("score", Double),
    Column("weight", Double, nullable=False),
    Column("need", Double, nullable=False),
    Column("surprise", Double, nullable=False),
    Column("state", word(State), nullable=False),
    Column("reason", word(Reason)),
    Column("batch", BigInteger),
    Index("opinions_in_order", "made"),
    Index("opinions_by_teacher", "teacher"),
    Index("opinions_by_batch", "batch"),
)

excerpts = Table(
    "opinion_excerpts",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("mail", LargeBinary, nullable=False),
)

#: The states in which an opinion may still be taught.
UNDECIDED = (State.WAITING, State.OUTVOTED, State.HELD)


@dataclass(slots=True, eq=False)
class StoredOpinion:
    digest: bytes
    teacher: str
    label: Label
    source: Source
    made: datetime
    arrived: datetime | None
    #: A hash of the From address.
    sender: int
    signature: bytes
    score: float | None
    #: These three are described in `learning.backing`.
    weight: float
    need: float
    surprise: float
    state: State = State.WAITING
    reason: Reason | None = None
    batch: int | None = None

    def hold(self, reason: Reason) -> None:
        self.state, self.reason = State.HELD, reason


class Batch(NamedTuple):
    id: int
    user: str
    label: Label
    reason: Reason
    messages: int
    began: datetime
    ended: datetime


_KEY = tuple_(*opinions.primary_key)
_key = attrgetter("digest", "teacher", "label")


def find(
    connection: Connection, *conditions: ColumnElement[bool], most: int | None = None
) -> list[StoredOpinion]:
    """Newest first."""
    query = select(opinions).where(*conditions).order_by(opinions.c.made.desc(), *opinions.primary_key)
    return [StoredOpinion(*row) for row in connection.execute(query.limit(most))]


def by_user(connection: Connection, user: str) -> list[StoredOpinion]:
    return find(connection, opinions.c.teacher == user)


def by_others(connection: Connection, user: str, most: int) -> list[StoredOpinion]:
    return find(connection, opinions.c.teacher != user, most=most)


def of_user(connection: Connection, user: str, digests: Sequence[bytes]) -> list[StoredOpinion]:
    on = (find(connection, opinions.c.digest.in_(some)) for some in batches(digests))
    return [one for found in on for one in found if one.teacher == user]


def in_batch(connection: Connection, batch: int) -> list[StoredOpinion]:
    return find(connection, opinions.c.batch == batch)


def tellers(connection: Connection) -> set[str]:
    return set(
        connection.scalars(select(opinions.c.teacher).where(opinions.c.source == Source.TELL).distinct())
    )


def save(connection: Connection, changed: Sequence[StoredOpinion], mails: Mapping[bytes, bytes] = {}) -> None:
    """`mails` has the packed excerpt of each that newly needs one, by digest."""
    _number_batches(connection, changed)
    _delete(connection, changed)
    if changed:
        rows = [{name: getattr(one, name) for name in opinions.c.keys()} for one in changed]  # noqa: SIM118
        connection.execute(insert(opinions), rows)
    for some in batches(list(mails)):
        connection.execute(delete(excerpts).where(excerpts.c.digest.in_(some)))
        connection.execute(insert(excerpts), [{"digest": digest, "mail": mails[digest]} for digest in some])
    _drop_excerpts(connection, changed)


def remove(connection: Connection, gone: Sequence[StoredOpinion]) -> None:
    _delete(connection, gone)
    _drop_excerpts(connection, gone)


def drop(connection: Connection, moves: Iterable[tuple[str, bytes]]) -> None:
    """The postmaster has undone what these users said of these messages."""
    for some in batches(list(moves)):
        found = find(connection, tuple_(opinions.c.teacher, opinions.c.digest).in_(some))
        for one in found:
            one.state = State.DROPPED
        save(connection, found)


def excerpts_of(connection: Connection, digests: Collection[bytes]) -> dict[bytes, bytes]:
    queries = (
        select(table.c.digest, table.c.mail).where(table.c.digest.in_(some))
        for table in (schema.excerpts, excerpts)
        for some in batches(list(digests))
    )
    return {digest: mail for query in queries for digest, mail in connection.execute(query)}


def held(connection: Connection) -> list[Batch]:
    """Oldest first."""
    columns = opinions.c
    batch = (columns.batch, columns.teacher, columns.label, columns.reason)
    query = select(*batch, func.count(), func.min(columns.made), func.max(columns.made))
    query = query.where(columns.batch.is_not(None)).group_by(*batch).order_by(columns.batch)
    return [Batch(*row) for row in connection.execute(query)]


def expire(connection: Connection, now: datetime) -> int:
    """Return how many held opinions went unreviewed."""
    stale = [batch.id for batch in held(connection) if batch.ended < now - HELD_FOR]
    unreviewed = connection.execute(
        update(opinions).where(opinions.c.batch.in_(stale)).values(state=State.DROPPED, batch=None)
    ).rowcount
    surplus = select(*opinions.primary_key).order_by(opinions.c.made.desc()).offset(MAX_OPINIONS)
    connection.execute(delete(opinions).where((opinions.c.made < now - LIFE) | _KEY.in_(surplus)))
    connection.execute(delete(excerpts).where(_IS_UNUSED))
    return unreviewed


_IS_UNUSED = ~(
    select(opinions.c.digest).where(opinions.c.digest == excerpts.c.digest, opinions.c.state.in_(UNDECIDED))
).exists()


def _number_batches(connection: Connection, changed: Sequence[StoredOpinion]) -> None:
    """Just those that are held have a batch."""
    for one in changed:
        one.batch = one.batch if one.state is State.HELD else None
    new = [one for one in changed if one.state is State.HELD and not one.batch]
    if not new:
        return
    since = max(one.made for one in new) - BATCH_OPEN
    numbers = {(one.user, one.label, one.reason): one.id for one in held(connection) if one.ended > since}
    for one in new:
        assert one.reason
        kind = (one.teacher, one.label, one.reason)
        if kind not in numbers:
            numbers[kind] = registers.get(connection, "batch") + 1
            registers.put(connection, "batch", numbers[kind])
        one.batch = numbers[kind]


def _delete(connection: Connection, gone: Sequence[StoredOpinion]) -> None:
    for some in batches(gone):
        # SQLite uses no index for a list of tuples.
        these = opinions.c.digest.in_([one.digest for one in some])
        connection.execute(delete(opinions).where(these, _KEY.in_([_key(one) for one in some])))


def _drop_excerpts(connection: Connection, of: Sequence[StoredOpinion]) -> None:
    for some in batches([one.digest for one in of]):
        connection.execute(delete(excerpts).where(excerpts.c.digest.in_(some), _IS_UNUSED))
