"""How far the watcher's site-wide jobs have got, so that of several hosts only one does each step."""

from sqlalchemy import BigInteger, Column, Table, Text, delete, insert, select

from spamd.store.database import Database
from spamd.store.schema import metadata

jobs = Table(
    "watcher_jobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
)


def position(database: Database, name: str) -> int | None:
    with database.read() as connection:
        found: int | None = connection.scalar(select(jobs.c.position).filter_by(name=name))
    return found


def advance(database: Database, name: str, old: int | None, new: int) -> bool:
    """Return False if another host was first."""
    with database.write() as connection:
        if position(database, name) != old:
            return False
        connection.execute(delete(jobs).filter_by(name=name))
        connection.execute(insert(jobs).values(name=name, position=new))
    return True
