"""The tables of the ledger. Any change here needs a migration, and a new VERSION."""

from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    Enum,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from spamd.labels import Label, Source, Verdict

#: The newest migration.
VERSION = "spamd_0005"

metadata = MetaData()


class Moment(TypeDecorator[datetime]):
    """An aware datetime, stored in UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def word(kind: type[StrEnum]) -> Enum:
    """A StrEnum, stored as plain text so that a new member needs no migration."""
    return Enum(kind, native_enum=False, length=16, values_callable=lambda members: list(map(str, members)))


# One row; see `ledger.Head`.
head = Table(
    "head",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("correspondents", BigInteger, nullable=False),
)

# Label, source, teacher and time are those of the winning vote.
lessons = Table(
    "lessons",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("label", word(Label), nullable=False),
    Column("source", word(Source), nullable=False),
    Column("teacher", Text, nullable=False),
    Column("taught", Moment, nullable=False),
    Column("arrived", Moment, nullable=False),
    Column("known_sender", Boolean, nullable=False),
    Column("score", Double),
    Index("lessons_in_order", "position", unique=True),
    Index("lessons_by_label", "label", "source"),
)

# Apart from the lessons, so that counting, filtering and relabelling never touch the bulk.
excerpts = Table(
    "excerpts",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("mail", LargeBinary, nullable=False),
    # Hashes of the From address and of its domain. Null where the excerpt was damaged.
    Column("sender", BigInteger),
    Column("domain", BigInteger),
    Index("excerpts_by_sender", "sender", "digest"),
    Index("excerpts_by_domain", "domain", "digest"),
)

votes = Table(
    "votes",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("teacher", Text, primary_key=True),
    Column("label", word(Label), nullable=False),
    Column("source", word(Source), nullable=False),
    Column("taught", Moment, nullable=False),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("forgotten", Moment, nullable=False),
)

correspondents = Table(
    "correspondents",
    metadata,
    Column("hash", BigInteger, primary_key=True, autoincrement=False),
    Column("first_written", Moment, nullable=False),
    Column("last_written", Moment, nullable=False),
)

tallies = Table(
    "tallies",
    metadata,
    Column("day", Date, primary_key=True),
    Column("verdict", word(Verdict), primary_key=True),
    Column("messages", BigInteger, nullable=False),
)

# At most one row.
saved_model = Table(
    "saved_model",
    metadata,
    Column("version", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("state", LargeBinary, nullable=False),
)
