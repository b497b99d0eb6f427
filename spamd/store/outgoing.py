"""How much mail each login has sent, on all hosts together, and which logins look hijacked."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Table, Text, delete, func, insert, select, update

from spamd.store.database import Database
from spamd.store.schema import Moment, metadata

#: A login is judged by the last hour, against its busiest hour in the two weeks before yesterday.
WINDOW, KEPT = timedelta(hours=1), timedelta(days=15)
#: People forward a spam now and then. A hijacked account sends many, and little else.
MIN_SPAM, MIN_SPAM_SHARE = 5, 0.5
#: A leap is at least this many recipients in an hour, and this many times the login's usual peak.
MIN_RECIPIENTS, LEAP = 200, 5

_PERIOD_MINUTES = 10

outgoing = Table(
    "outgoing",
    metadata,
    Column("period", Moment, primary_key=True),
    Column("login", Text, primary_key=True),
    Column("messages", BigInteger, nullable=False),
    Column("recipients", BigInteger, nullable=False),
    Column("spam", BigInteger, nullable=False),
)


class Volume(NamedTuple):
    messages: int = 0
    recipients: int = 0
    spam: int = 0


class Abuse(StrEnum):
    SPAM = "spam"
    VOLUME = "volume"


def add(database: Database, volumes: Mapping[str, Volume], now: datetime) -> None:
    period = now.replace(minute=now.minute - now.minute % _PERIOD_MINUTES, second=0, microsecond=0)
    with database.write() as connection:
        for login, volume in volumes.items():
            more = {name: outgoing.c[name] + count for name, count in volume._asdict().items()}
            row = update(outgoing).where(outgoing.c.period == period, outgoing.c.login == login)
            if not connection.execute(row.values(more)).rowcount:
                connection.execute(insert(outgoing).values(period=period, login=login, **volume._asdict()))


def volumes(database: Database, since: datetime) -> dict[str, Volume]:
    sums = (func.sum(outgoing.c[name]) for name in Volume._fields)
    query = select(outgoing.c.login, *sums).where(outgoing.c.period >= since).group_by(outgoing.c.login)
    with database.read() as connection:
        return {login: Volume(*map(int, counts)) for login, *counts in connection.execute(query)}


def abusers(database: Database, now: datetime) -> dict[str, Abuse]:
    found = {}
    for login, sent in volumes(database, now - WINDOW).items():
        if sent.spam >= max(MIN_SPAM, MIN_SPAM_SHARE * sent.messages):
            found[login] = Abuse.SPAM
        elif sent.recipients >= MIN_RECIPIENTS and sent.recipients >= LEAP * _peak(database, login, now):
            found[login] = Abuse.VOLUME
    return found


def _peak(database: Database, login: str, now: datetime) -> int:
    """The most recipients in one hour. The last day is left out, so that a leap is not its own measure."""
    earlier = (outgoing.c.login == login) & (outgoing.c.period < now - timedelta(days=1))
    hours: dict[datetime, int] = {}
    with database.read() as connection:
        for period, count in connection.execute(
            select(outgoing.c.period, outgoing.c.recipients).where(earlier)
        ):
            hour = period.replace(minute=0)
            hours[hour] = hours.get(hour, 0) + count
    return max(hours.values(), default=0)


def expire(database: Database, now: datetime) -> None:
    with database.write() as connection:
        connection.execute(delete(outgoing).where(outgoing.c.period < now - KEPT))


def erase(database: Database, login: str) -> int:
    with database.write() as connection:
        return connection.execute(
            delete(outgoing).where(func.lower(outgoing.c.login) == login.lower())
        ).rowcount
