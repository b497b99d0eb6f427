"""The history's tables. They are apart from the ledger's, and are made when the history is first opened."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Column,
    Date,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    TypeDecorator,
    text,
)

from spamd.store.schema import Moment

#: Any change to the tables, or to what `index` puts in them, needs a new one.
VERSION = 1

metadata = MetaData()
# SQLite keeps rows in the order of their key only if its type is spelled INTEGER.
_Id = BigInteger().with_variant(Integer, "sqlite")


class _Milliseconds(TypeDecorator[datetime]):
    """A time in 6 bytes. SQLite writes a `Moment` in 26."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return int(value.timestamp() * 1000) if value else None

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value / 1000, UTC)


#: The actions that have an index: there are few of them.
NAMES_SENDER = text("sender != ''")

# One row.
head = Table(
    "history_head",
    metadata,
    Column("version", Integer, nullable=False),
    Column("last_id", BigInteger, nullable=False),
)

# Records with consecutive ids, compressed together. `start` is the id of the first.
blocks = Table(
    "history_blocks",
    metadata,
    Column("start", _Id, primary_key=True, autoincrement=False),
    Column("oldest", Moment, nullable=False),
    Column("newest", Moment, nullable=False),
    Column("records", LargeBinary, nullable=False),
    Index("history_blocks_by_newest", "newest", "oldest", "start"),
)

# See `index`.
parts = Table(
    "history_index",
    metadata,
    Column("part", SmallInteger, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# By digest, because the watcher may see a message before its record is written.
actions = Table(
    "history_actions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("user", Text, primary_key=True),
    Column("act", Text, primary_key=True),
    Column("time", _Milliseconds, nullable=False),
    # These two are known only for a report or a rescue. The domain is the user's.
    Column("sender", Text, nullable=False),
    Column("domain", Text, nullable=False),
    Index("history_corrections", "act", "time", sqlite_where=NAMES_SENDER, postgresql_where=NAMES_SENDER),
    sqlite_with_rowid=False,
)

# See `counts.Key`.
counts = Table(
    "history_counts",
    metadata,
    Column("day", Date, primary_key=True),
    Column("domain", Text, primary_key=True),
    Column("event", Text, primary_key=True),
    Column("verdict", Text, primary_key=True),
    Column("band", SmallInteger, primary_key=True),
    Column("other", Text, primary_key=True),
    Column("messages", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)
