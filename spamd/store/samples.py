"""The samples that each account gave, and those whose mail is deleted and that wait to be withdrawn."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, LargeBinary, Table, Text, bindparam, delete, insert, select

from spamd.labels import SAMPLES, Label
from spamd.store import selection
from spamd.store.database import Database
from spamd.store.schema import lessons, metadata, votes

deleted = Table(
    "deleted_samples",
    metadata,
    Column("teacher", Text, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
)


class Sample(NamedTuple):
    digest: bytes
    label: Label
    arrived: datetime


class DeletedSample(NamedTuple):
    teacher: str
    digest: bytes


def of_user(database: Database, user: str) -> list[Sample]:
    """Without those that are known to be deleted."""
    query = select(votes.c.digest, votes.c.label, lessons.c.arrived)
    query = query.join(lessons, lessons.c.digest == votes.c.digest).where(
        votes.c.teacher == user,
        votes.c.source.in_(SAMPLES),
        votes.c.digest.not_in(select(deleted.c.digest).filter_by(teacher=user)),
    )
    with database.read() as connection:
        return [Sample(*row) for row in connection.execute(query)]


def note_deleted(database: Database, user: str, digests: Collection[bytes]) -> None:
    if digests:
        with database.write() as connection:
            known = set(connection.scalars(select(deleted.c.digest).filter_by(teacher=user)))
            if rows := [{"teacher": user, "digest": digest} for digest in digests if digest not in known]:
                connection.execute(insert(deleted), rows)


def among(database: Database, teacher: str, digests: Collection[bytes]) -> set[bytes]:
    """Those of these messages that this teacher has a vote on."""
    with database.read() as connection:
        return set(selection.votes_of(connection, teacher, list(digests)))


def waiting(database: Database) -> list[DeletedSample]:
    with database.read() as connection:
        return [DeletedSample(*row) for row in connection.execute(select(deleted))]


def remove(database: Database, samples: Sequence[DeletedSample]) -> None:
    the_row = (deleted.c.teacher == bindparam("t")) & (deleted.c.digest == bindparam("d"))
    with database.write() as connection:
        connection.execute(delete(deleted).where(the_row), [{"t": s.teacher, "d": s.digest} for s in samples])
