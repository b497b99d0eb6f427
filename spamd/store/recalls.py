"""What each recall moved, so that it can be undone, and so that the watcher knows the moves as ours."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    LargeBinary,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from spamd.labels import Label
from spamd.store.database import Database
from spamd.store.schema import Moment, metadata, word

#: A recall can be undone for this long.
KEPT = timedelta(days=30)

recalls = Table(
    "recalls",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", LargeBinary, nullable=False),
    Column("automatic", Boolean, nullable=False),
    Column("taught", Boolean, nullable=False),
    Column("made", Moment, nullable=False),
    Column("undone", Moment),
)

recalled = Table(
    "recalled_mail",
    metadata,
    Column("recall", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, primary_key=True),
    Column("server", Text, primary_key=True),
    Column("folder", Text, primary_key=True),
    Column("uid", BigInteger, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("received", Moment, nullable=False),
)

# Moves that we make and the watcher has yet to see. The side `spam` is Junk.
own = Table(
    "own_moves",
    metadata,
    Column("name", Text, primary_key=True),
    Column("server", Text, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("side", word(Label), primary_key=True),
    Column("made", Moment, nullable=False),
)

#: An account's name and server.
AccountKey = tuple[str, str]


class Recall(NamedTuple):
    id: int
    digest: bytes
    automatic: bool
    #: It gave the postmaster's vote on the message, which undoing it takes back.
    taught: bool
    made: datetime
    undone: datetime | None
    messages: int


class RecalledMessage(NamedTuple):
    name: str
    server: str
    #: Where it was, as the server spells it.
    folder: str
    uid: int
    key: bytes
    digest: bytes
    received: datetime


def begin(database: Database, digest: bytes, *, automatic: bool, taught: bool) -> int:
    with database.write() as connection:
        number: int = (connection.scalar(select(func.max(recalls.c.id))) or 0) + 1
        row = {"id": number, "digest": digest, "automatic": automatic, "taught": taught}
        connection.execute(insert(recalls).values(made=datetime.now(UTC), **row))
    return number


def add(database: Database, recall_id: int, messages: Sequence[RecalledMessage]) -> None:
    with database.write() as connection:
        connection.execute(insert(recalled), [{"recall": recall_id, **one._asdict()} for one in messages])


def remove(database: Database, recall_id: int, messages: Sequence[RecalledMessage]) -> None:
    with database.write() as connection:
        for one in messages:
            connection.execute(delete(recalled).filter_by(recall=recall_id, **one._asdict()))


def mark_undone(database: Database, recall_id: int) -> None:
    with database.write() as connection:
        connection.execute(update(recalls).filter_by(id=recall_id).values(undone=datetime.now(UTC)))


def every(database: Database) -> list[Recall]:
    """The newest first."""
    count = select(func.count()).where(recalled.c.recall == recalls.c.id).scalar_subquery()
    with database.read() as connection:
        return [
            Recall(*row) for row in connection.execute(select(recalls, count).order_by(recalls.c.id.desc()))
        ]


def messages_of(database: Database, recall_id: int) -> list[RecalledMessage]:
    with database.read() as connection:
        rows = connection.execute(select(recalled).filter_by(recall=recall_id))
        return [RecalledMessage(*row[1:]) for row in rows]


def note_own_moves(database: Database, account: AccountKey, keys: Collection[bytes], side: Label) -> None:
    where = {"name": account[0], "server": account[1], "side": side}
    with database.write() as connection:
        for key in set(keys):
            connection.execute(delete(own).filter_by(key=key, **where))
            connection.execute(insert(own).values(key=key, made=datetime.now(UTC), **where))


def own_moves(database: Database, account: AccountKey) -> dict[bytes, set[Label]]:
    sides = defaultdict(set)
    with database.read() as connection:
        for row in connection.execute(select(own).filter_by(name=account[0], server=account[1])):
            sides[row.key].add(row.side)
    return sides


def forget_own_moves(database: Database, account: AccountKey, seen: Mapping[bytes, Label]) -> None:
    """An earlier move of the same message goes too: it can no longer be seen."""
    with database.write() as connection:
        for key, side in seen.items():
            where = {"name": account[0], "server": account[1], "key": key}
            if made := connection.scalar(select(own.c.made).filter_by(side=side, **where)):
                connection.execute(delete(own).filter_by(**where).where(own.c.made <= made))


def expire(database: Database, now: datetime) -> None:
    old = recalls.c.made < now - KEPT
    with database.write() as connection:
        connection.execute(delete(recalled).where(recalled.c.recall.in_(select(recalls.c.id).where(old))))
        connection.execute(delete(recalls).where(old))
        connection.execute(delete(own).where(own.c.made < now - KEPT))
