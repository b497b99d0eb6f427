"""How many messages got each verdict, by day (UTC), on all hosts together."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

from sqlalchemy import func, insert, select, update

from spamd.labels import Verdict
from spamd.store.database import Database
from spamd.store.schema import tallies


def add(database: Database, counts: Mapping[Verdict, int]) -> None:
    today = datetime.now(UTC).date()
    with database.write() as connection:
        for verdict, count in counts.items():
            row = update(tallies).where(tallies.c.day == today, tallies.c.verdict == verdict)
            if not connection.execute(row.values(messages=tallies.c.messages + count)).rowcount:
                connection.execute(insert(tallies).values(day=today, verdict=verdict, messages=count))


def since(database: Database, day: date) -> dict[Verdict, int]:
    query = select(tallies.c.verdict, func.sum(tallies.c.messages)).where(tallies.c.day >= day)
    with database.read() as connection:
        rows = connection.execute(query.group_by(tallies.c.verdict))
        return dict.fromkeys(Verdict, 0) | {verdict: int(total) for verdict, total in rows}


def daily(database: Database, first: date, last: date) -> list[tuple[date, Verdict, int]]:
    with database.read() as connection:
        rows = connection.execute(select(tallies).where(tallies.c.day.between(first, last)))
        return [(row.day, row.verdict, row.messages) for row in rows]
