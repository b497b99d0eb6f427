"""Keeps the database bounded for ever: a cap on each class of lessons, and expiry.

Dropping a lesson costs every host a rebuild, so lessons go in batches: a twentieth of the cap, or a day's.
"""

from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, Select, delete, func, select, update

from spamd.config.store import Store
from spamd.labels import SAMPLES, Label, Source
from spamd.model.tables import MAX_CORRESPONDENTS
from spamd.store import correspondents, opinions, preferences, schema
from spamd.store.schema import lessons
from spamd.store.vote_batch import batches

MAX_TOMBSTONES = 200_000


def counts(connection: Connection) -> dict[Label, int]:
    rows = connection.execute(select(lessons.c.label, func.count()).group_by(lessons.c.label))
    return dict.fromkeys(Label, 0) | dict(rows.all())


def enforce_cap(connection: Connection, settings: Store) -> None:
    cap = settings.max_lessons
    for label, count in counts(connection).items():
        if count > cap:
            _drop(connection, _first_to_go(label, cap).limit(count - cap + cap // 20))


def expire(connection: Connection, settings: Store, now: datetime) -> dict[str, int]:
    """Return how much of each kind has gone."""
    cutoff = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(settings.keep_days)
    before = counts(connection)
    old = lessons.c.taught < cutoff
    _drop(connection, select(lessons.c.digest).where(old, lessons.c.source != Source.POSTMASTER))
    # At a site that is only taught from files, nothing else would take their place.
    for label, count in counts(connection).items():
        if (spare := count - settings.min_lessons) > 0:
            _drop(connection, _first_to_go(label).where(old).limit(spare))
    enforce_cap(connection, settings)
    connection.execute(delete(schema.tallies).where(schema.tallies.c.day < cutoff.date()))
    _prune(connection, schema.tombstones.c.forgotten, cutoff, MAX_TOMBSTONES)
    if _prune(connection, schema.correspondents.c.last_written, cutoff, MAX_CORRESPONDENTS):
        correspondents.announce(connection)
    return {
        **{f"{label}_lessons": before[label] - left for label, left in counts(connection).items()},
        "preferences": preferences.expire(connection, cutoff, now),
        "held": opinions.expire(connection, now),
    }


def _first_to_go(label: Label, cap: int = 0) -> Select[bytes]:
    """Samples, then the oldest. New samples keep a quarter of the cap, or an import would shut them out."""
    of_class = select(lessons.c.digest).where(lessons.c.label == label)
    is_sample = lessons.c.source.in_(SAMPLES)
    stale = of_class.where(is_sample).order_by(lessons.c.position.desc()).offset(cap // 4).correlate(None)
    return of_class.order_by(lessons.c.digest.not_in(stale), lessons.c.position)


def _drop(connection: Connection, query: Select[bytes]) -> None:
    for digests in batches(connection.scalars(query).all()):
        for table in (lessons, schema.excerpts, schema.votes):
            connection.execute(delete(table).where(table.c.digest.in_(digests)))
        connection.execute(update(schema.head).values(revision=schema.head.c.revision + 1))


def _prune(connection: Connection, time: Column[datetime], cutoff: datetime, most: int) -> int:
    (key,) = time.table.primary_key
    surplus = select(key).order_by(time.desc()).offset(most)
    return connection.execute(delete(time.table).where((time < cutoff) | key.in_(surplus))).rowcount
