"""The saved model: a cache of what the ledger teaches up to a position. Losing it costs only a rebuild."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select

from spamd.model.learner import VERSION, Learner
from spamd.store.database import Database
from spamd.store.packing import pack, unpack
from spamd.store.schema import head, saved_model

_USABLE = saved_model.c.version == str(VERSION)


class Checkpoint(NamedTuple):
    """The revision at which a model was begun, and the position that it has reached. Greater is better."""

    revision: int
    position: int


def mark(database: Database) -> Checkpoint | None:
    with database.read() as connection:
        row = connection.execute(
            select(saved_model.c.revision, saved_model.c.position).where(_USABLE)
        ).first()
    return row and Checkpoint(*row)


def load(database: Database) -> Learner:
    """Call it in the transaction in which `mark` found a model. May raise `DamagedError`."""
    with database.read() as connection:
        return Learner.load(unpack(connection.execute(select(saved_model.c.state)).scalar_one()))


def save(database: Database, learner: Learner, identity: str, reached: Checkpoint) -> None:
    """Does nothing if a better model is there, or the ledger has been replaced."""
    state = pack(learner.dump())
    with database.write() as connection:
        if connection.scalar(select(head.c.identity)) == identity and reached >= (mark(database) or reached):
            connection.execute(delete(saved_model))
            connection.execute(
                insert(saved_model), {"version": str(VERSION), "state": state, **reached._asdict()}
            )
