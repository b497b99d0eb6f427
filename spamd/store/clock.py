"""The time by which things expire. It is the system's, unless that has leapt ahead.

A wrong clock looks just like a long time switched off, and what expires is gone for good. So a leap is not
believed at once: from then on this clock runs at twice the speed, until it has caught up.
"""

from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import func, select

from spamd.store import registers, schema
from spamd.store.database import Database

#: The daemon looks every hour, and a weekend without it is ordinary.
LEAP = timedelta(days=3)
_CATCHING_UP = 2


def trusted_now(database: Database, now: datetime | None = None) -> datetime:
    """`now` stands in for the system's clock."""
    now = now or datetime.now(UTC)
    with database.write() as connection:
        newest_lesson = select(func.max(schema.lessons.c.taught))
        trusted = registers.get_time(connection, "clock") or min(connection.scalar(newest_lesson) or now, now)
        passed = now - (registers.get_time(connection, "clock read") or trusted)
        if passed > LEAP:
            structlog.get_logger().warning("clock leapt", days=passed.days, expiring_as_of=f"{trusted:%F}")
        elif trusted < now:
            trusted = min(trusted + _CATCHING_UP * max(passed, timedelta()), now)
        registers.put_time(connection, "clock", trusted)
        registers.put_time(connection, "clock read", now)
    return min(trusted, now)
