"""On which days each sender brought good mail, whom the site wrote to, and the Message-IDs that it sent.

An address or a Message-ID is kept only as a hash. Each changed row gets the next number, so that a follower
reads only the news.
"""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Date, Index, Integer, Table, Text, delete, func, insert, select

from spamd.mail.features import correspondent
from spamd.store.database import Database
from spamd.store.schema import metadata, word
from spamd.store.vote_batch import batches

#: Of each kind. Past it, those that were seen longest ago go.
MAX_ROWS = 200_000
#: Few replies come later, and an old Message-ID is more likely to have been harvested from an archive.
SENT_DAYS = 60


class Kind(StrEnum):
    #: An authenticated sender or list. A domain is its own name.
    SENDER = "sender"
    #: A sender that SPF does not prove, from one network. Where SPF or DMARC failed, that is its name.
    ROUTE = "route"
    #: A sender that the site has written to. A domain is its own name.
    RECIPIENT = "recipient"
    SENT = "sent"


sightings = Table(
    "sightings",
    metadata,
    Column("hash", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", word(Kind), primary_key=True),
    Column("name", Text, nullable=False),
    Column("first_day", Date, nullable=False),
    Column("last_day", Date, nullable=False),
    Column("days", Integer, nullable=False),
    Column("number", BigInteger, nullable=False),
    Index("sightings_in_order", "number"),
)
_LAST_NUMBER = select(func.max(sightings.c.number))


class Sighting(NamedTuple):
    hash: int
    kind: Kind
    name: str = ""


class Sightings(NamedTuple):
    """All the sightings of one sender."""

    hash: int
    kind: Kind
    name: str
    first_day: date
    last_day: date
    days: int
    number: int


def add(database: Database, seen: Collection[Sighting], day: date) -> None:
    """More sightings on the same day change nothing."""
    columns = sightings.c
    with database.write() as connection:
        number = last_number(database) + 1
        for kind in Kind:
            for batch in batches(list({one.hash: one for one in seen if one.kind is kind}.values())):
                these = columns.hash.in_([one.hash for one in batch]) & (columns.kind == kind)
                known = {
                    row.hash: Sightings(*row) for row in connection.execute(select(sightings).where(these))
                }
                rows = [_after(known.get(one.hash), one, day, number) for one in batch]
                connection.execute(delete(sightings).where(these))
                connection.execute(insert(sightings), [row._asdict() for row in rows])


def _after(before: Sightings | None, seen: Sighting, day: date, number: int) -> Sightings:
    if not before:
        return Sightings(*seen, day, day, 1, number)
    before = before._replace(name=seen.name or before.name, number=number)
    return before if before.last_day >= day else before._replace(last_day=day, days=before.days + 1)


def last_number(database: Database) -> int:
    with database.read() as connection:
        return connection.scalar(_LAST_NUMBER) or 0


def since(database: Database, number: int) -> Iterator[Sightings]:
    """Those that changed after this number."""
    with database.read() as connection:
        for row in connection.execute(select(sightings).where(sightings.c.number > number)):
            yield Sightings(*row)


def expire(database: Database, today: date) -> None:
    columns = sightings.c
    with database.write() as connection:
        for kind in Kind:
            days = min(database.settings.store.keep_days, SENT_DAYS if kind is Kind.SENT else 36_500)
            of_kind = columns.kind == kind
            surplus = select(columns.hash).where(of_kind).order_by(columns.last_day.desc()).offset(MAX_ROWS)
            old = columns.last_day < today - timedelta(days)
            connection.execute(delete(sightings).where(of_kind, old | columns.hash.in_(surplus)))


def erase(database: Database, address: str) -> int:
    with database.write() as connection:
        return connection.execute(
            delete(sightings).where(sightings.c.hash == correspondent(address))
        ).rowcount
