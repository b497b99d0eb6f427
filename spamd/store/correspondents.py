"""The addresses that the site has written to, as hashes, with no record of who wrote."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select, update

from spamd.mail.features import correspondent
from spamd.model.tables import MAX_CORRESPONDENTS
from spamd.store.database import Database
from spamd.store.schema import correspondents, head


def add(database: Database, hashes: Iterable[int], when: datetime) -> None:
    """Note the recipients of one message that was sent at `when`."""
    hashes, columns = set(hashes), correspondents.c
    when = min(when.astimezone(UTC), datetime.now(UTC))
    these = columns.hash.in_(hashes)
    with database.write() as connection:
        known = set(connection.scalars(select(columns.hash).where(these)))
        if known:
            change = update(correspondents).where(these)
            connection.execute(change.where(columns.first_written > when).values(first_written=when))
            connection.execute(change.where(columns.last_written < when).values(last_written=when))
        if rows := [{"hash": new, "first_written": when, "last_written": when} for new in hashes - known]:
            connection.execute(insert(correspondents), rows)
            announce(connection)


def announce(connection: Connection) -> None:
    """Tell the trainers that the set has changed."""
    connection.execute(update(head).values(correspondents=head.c.correspondents + 1))


def everyone(database: Database) -> list[int]:
    """Without those that the next expiry will take for being too many."""
    newest = select(correspondents.c.hash).order_by(correspondents.c.last_written.desc(), "hash")
    with database.read() as connection:
        return sorted(connection.scalars(newest.limit(MAX_CORRESPONDENTS)))


def first_written(connection: Connection, addresses: Collection[str]) -> dict[str, datetime]:
    """When the site first wrote to those of the addresses that it knows."""
    by_hash = {correspondent(address): address for address in addresses if address}
    query = select(correspondents.c.hash, correspondents.c.first_written).where(
        correspondents.c.hash.in_(by_hash)
    )
    return {by_hash[hashed]: when for hashed, when in connection.execute(query)}
