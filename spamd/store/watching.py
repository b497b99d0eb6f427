"""The IMAP watcher's records, and the leases by which each account is watched by one host at a time.

A lease only saves work. What keeps a move from being taught twice is `save`, which refuses unless the
caller holds the account and nobody has saved since it loaded. The records are opaque here.
"""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    LargeBinary,
    Table,
    Text,
    bindparam,
    delete,
    insert,
    select,
    update,
)

from spamd.errors import SpamdError
from spamd.store import jobs, recalls, samples  # noqa: F401 - a backup copies the tables of all three.
from spamd.store.database import Database
from spamd.store.schema import Moment, metadata, word
from spamd.store.vote_batch import batches

LEASE = timedelta(seconds=20)
#: How long the records of an account that is no longer listed are kept, in case it comes back.
GRACE = timedelta(days=30)
#: Mail that was held back is shown until this long after the last of it.
HELD_BACK_SHOWN = timedelta(days=7)


class State(StrEnum):
    STARTING = "starting"
    WATCHING = "watching"
    FAILING = "failing"
    #: No running daemon holds the account.
    STOPPED = "stopped"


accounts = Table(
    "watched_accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("server", Text, primary_key=True),
    Column("listed", Boolean, nullable=False, default=True),
    Column("holder", Text),
    Column("held_until", Moment, nullable=False),
    Column("state", word(State), nullable=False, default=State.STARTING),
    Column("error", Text),
    Column("last_pass", Moment),
    Column("held_back", BigInteger, nullable=False, default=0),
    Column("last_held_back", Moment),
    Column("revision", BigInteger, nullable=False, default=0),
)

records = Table(
    "watched_mail",
    metadata,
    Column("name", Text, primary_key=True),
    Column("server", Text, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("value", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

_THE_ACCOUNT = (accounts.c.name == bindparam("n")) & (accounts.c.server == bindparam("s"))
_ITS_RECORDS = (records.c.name == bindparam("n")) & (records.c.server == bindparam("s"))


class Key(NamedTuple):
    name: str
    server: str

    @property
    def bound(self) -> dict[str, str]:
        return {"n": self.name, "s": self.server}


class Health(NamedTuple):
    state: State = State.STARTING
    error: str | None = None
    last_pass: datetime | None = None


class AccountState(NamedTuple):
    name: str
    server: str
    state: State
    error: str | None
    last_pass: datetime | None
    #: Moves that taught nothing because they were over the daily limit.
    held_back: int


class TakenOverError(SpamdError):
    """The account's records are no longer those that were loaded."""


def account_states(database: Database) -> list[AccountState]:
    now = datetime.now(UTC)
    query = select(accounts).where(accounts.c.listed).order_by(accounts.c.name, accounts.c.server)
    with database.read() as connection:
        return [
            AccountState(
                row.name,
                row.server,
                row.state if row.held_until > now else State.STOPPED,
                row.error,
                row.last_pass,
                _still_shown(row.held_back, row.last_held_back, now),
            )
            for row in connection.execute(query)
        ]


def claim(database: Database, holder: str, wanted: Mapping[Key, Health]) -> dict[Key, int]:
    """Take or renew the wanted accounts that nobody else holds, note their health, and let go of the rest.

    Return the revision of the records of each account that is now held.
    """
    with database.write() as connection:
        now = datetime.now(UTC)
        rows = {Key(row.name, row.server): row for row in connection.execute(select(accounts))}
        if new := [key._asdict() | {"held_until": now} for key in wanted if key not in rows]:
            connection.execute(insert(accounts), new)
            rows = {Key(row.name, row.server): row for row in connection.execute(select(accounts))}
        free = {key: row for key, row in rows.items() if row.holder == holder or row.held_until <= now}
        changes, expired = [], []
        for key, row in free.items():
            health = wanted.get(key, Health())
            health = health._replace(last_pass=health.last_pass or row.last_pass)
            values = {
                "listed": key in wanted,
                "holder": holder if key in wanted else None,
                **health._asdict(),
            }
            if any(getattr(row, column) != value for column, value in values.items()):
                changes.append(key.bound | values | {"held_until": now})
            elif key not in wanted and row.held_until < now - GRACE:
                expired.append(key.bound)
        if changes:
            connection.execute(update(accounts).where(_THE_ACCOUNT), changes)
        if expired:
            for name in {key["n"] for key in expired} - {key.name for key in wanted}:
                # Nobody would see their mail deleted any more.
                samples.note_deleted(database, name, [one.digest for one in samples.of_user(database, name)])
            connection.execute(delete(records).where(_ITS_RECORDS), expired)
            connection.execute(delete(accounts).where(_THE_ACCOUNT), expired)
        _hold(connection, holder, now + LEASE)
        return {key: row.revision for key, row in free.items() if key in wanted}


def release(database: Database, holder: str) -> None:
    with database.write() as connection:
        _hold(connection, holder, datetime.now(UTC))


def load(database: Database, key: Key) -> tuple[int, dict[bytes, bytes]]:
    """Return an account's records, after their revision."""
    with database.read() as connection:
        revision = connection.scalar(select(accounts.c.revision).where(_THE_ACCOUNT), key.bound)
        rows = connection.execute(select(records.c.key, records.c.value).where(_ITS_RECORDS), key.bound)
        return revision or 0, dict(rows.all())


def load_from_all(database: Database, record_key: bytes) -> dict[Key, bytes]:
    """Return one record of each account."""
    its = (records.c.name == accounts.c.name) & (records.c.server == accounts.c.server)
    value = select(records.c.value).where(its, records.c.key == record_key).scalar_subquery()
    with database.read() as connection:
        rows = connection.execute(select(accounts.c.name, accounts.c.server, value))
        return {Key(name, server): found for name, server, found in rows if found}


def erase(database: Database, users: Collection[str]) -> int:
    """Remove all that is stored of these accounts, and return the number of their records.

    One that is still in the config is then watched afresh.
    """
    with database.write() as connection:
        for table in (recalls.recalled, recalls.own, accounts):
            connection.execute(delete(table).where(table.c.name.in_(users)))
        connection.execute(delete(samples.deleted).where(samples.deleted.c.teacher.in_(users)))
        return connection.execute(delete(records).where(records.c.name.in_(users))).rowcount


def names(database: Database) -> set[str]:
    """Of every account that has records, listed or not."""
    with database.read() as connection:
        return {
            *connection.scalars(select(accounts.c.name)),
            *connection.scalars(select(recalls.recalled.c.name)),
        }


def save(
    database: Database,
    key: Key,
    holder: str,
    revision: int,
    changes: Mapping[bytes, bytes | None],
    held_back: int,
) -> int:
    """Replace records, or with None delete them, and return the new revision."""
    with database.write() as connection:
        now = datetime.now(UTC)
        row = connection.execute(select(accounts).where(_THE_ACCOUNT), key.bound).first()
        if not row or (row.holder, row.revision) != (holder, revision):
            raise TakenOverError("another host has taken the account over, or the database was replaced")
        values: dict[str, object] = {"revision": revision + 1}
        if held_back:
            earlier = _still_shown(row.held_back, row.last_held_back, now)
            values |= {"held_back": earlier + held_back, "last_held_back": now}
        connection.execute(update(accounts).where(_THE_ACCOUNT).values(values), key.bound)
        for batch in batches(list(changes)):
            connection.execute(delete(records).where(_ITS_RECORDS, records.c.key.in_(batch)), key.bound)
        if rows := [key._asdict() | {"key": at, "value": value} for at, value in changes.items() if value]:
            connection.execute(insert(records), rows)
    return revision + 1


def _hold(connection: Connection, holder: str, until: datetime) -> None:
    connection.execute(update(accounts).where(accounts.c.holder == holder).values(held_until=until))


def _still_shown(held_back: int, last: datetime | None, now: datetime) -> int:
    return held_back if last and now - last < HELD_BACK_SHOWN else 0
