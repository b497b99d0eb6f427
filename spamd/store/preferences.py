"""What users' moves say of senders and lists, and the addresses whose mail turns up in each account."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    tuple_,
)

from spamd.labels import Label
from spamd.store import registers
from spamd.store.database import Database
from spamd.store.schema import Moment, metadata, word
from spamd.store.vote_batch import batches

#: For each user. Past these, the oldest go.
MAX_PREFERENCES, MAX_ADDRESSES = 500, 200
#: An alias that was shared becomes one user's again, once it has reached nobody else for this long.
ADDRESS_LIFE = timedelta(days=180)

preferences = Table(
    "preferences",
    metadata,
    Column("teacher", Text, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("sender", Text, nullable=False),
    Column("label", word(Label), nullable=False),
    Column("network", Text, nullable=False),
    Column("unproven", Boolean, nullable=False),
    Column("made", Moment, nullable=False),
)

addresses = Table(
    "own_addresses",
    metadata,
    Column("teacher", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("certain", Boolean, nullable=False),
    Column("seen", Moment, nullable=False),
)


class Preference(NamedTuple):
    user: str
    #: Of the message that was moved.
    digest: bytes
    #: An address, or a List-Id in angle brackets.
    sender: str
    label: Label
    #: Where that message came from. Empty if it is not known.
    network: str
    #: The message was checked, and nothing proved its From.
    unproven: bool
    made: datetime


def revision(database: Database) -> int:
    """Changes whenever what `load` gives does."""
    with database.read() as connection:
        return registers.get(connection, "preferences")


def load(database: Database) -> tuple[list[Preference], dict[str, str]]:
    """Every preference, oldest first, and the `owners`."""
    with database.read() as connection:
        return _select(connection), owners(database)


def owners(database: Database, guesses: bool = True) -> dict[str, str]:
    """The user of each address whose mail turns up in one account alone. A guess yields to a certainty."""
    claims = defaultdict(list)
    with database.read() as connection:
        for user, address, certain, _ in connection.execute(select(addresses)):
            claims[address].append((user, certain))
    users = {
        address: [user for user, certain in claimed if certain] or [user for user, _ in claimed if guesses]
        for address, claimed in claims.items()
    }
    return {address: some[0] for address, some in users.items() if len(some) == 1}


def listed(database: Database, user: str | None = None) -> list[Preference]:
    """One for each user and sender."""
    with database.read() as connection:
        found = _select(connection, *([_of(user)] if user else []))
    return sorted({(one.user, one.sender): one for one in found}.values(), key=lambda one: one.user)


def remove(database: Database, user: str, sender: str) -> int:
    name = sender.strip().lower()
    with database.write() as connection:
        return _delete(connection, _of(user), preferences.c.sender.in_([name, f"<{name}>"]))


def add(connection: Connection, chosen: Collection[Preference]) -> None:
    forget(connection, [(one.user, one.digest) for one in chosen])
    if chosen:
        connection.execute(insert(preferences), [_row(one) for one in chosen])
        _announce(connection)


def forget(connection: Connection, moves: Iterable[tuple[str, bytes]]) -> int:
    """Remove those that these users' moves of these messages made."""
    key = tuple_(preferences.c.teacher, preferences.c.digest)
    return sum(_delete(connection, key.in_(some)) for some in batches(list(moves)))


def overrule(connection: Connection, user: str, label: Label, senders: Collection[str]) -> None:
    """Remove what the user said of these senders, unless it was `label`."""
    for some in batches(list(senders)):
        columns = preferences.c
        _delete(connection, columns.teacher == user, columns.label != label, columns.sender.in_(some))


def note_addresses(connection: Connection, user: str, seen: Mapping[str, bool], now: datetime) -> None:
    """`seen` says of each address whether it is certain that mail for it reached this user."""
    mine = addresses.c.teacher == user
    for some in batches(list(seen)):
        these = mine & addresses.c.address.in_(some)
        known = dict(connection.execute(select(addresses.c.address, addresses.c.certain).where(these)).all())
        after = {address: seen[address] or known.get(address, False) for address in some}
        connection.execute(delete(addresses).where(these))
        rows = [{"teacher": user, "address": one, "certain": after[one], "seen": now} for one in some]
        connection.execute(insert(addresses), rows)
        if after != known:
            _announce(connection)


def erase(connection: Connection, address: str) -> int:
    """Remove those of a person and those about them, and say how many."""
    theirs = (addresses.c.address == address) | (func.lower(addresses.c.teacher) == address)
    connection.execute(delete(addresses).where(theirs))
    _announce(connection)
    return _delete(connection, _of(address) | (preferences.c.sender == address))


def expire(connection: Connection, cutoff: datetime, now: datetime) -> int:
    expired = _prune(connection, preferences.c.made, cutoff, MAX_PREFERENCES)
    if _prune(connection, addresses.c.seen, now - ADDRESS_LIFE, MAX_ADDRESSES) or expired:
        _announce(connection)
    return expired


def _prune(connection: Connection, time: Column[datetime], cutoff: datetime, most: int) -> int:
    user, name = time.table.primary_key
    ranked = select(
        user, name, func.row_number().over(partition_by=user, order_by=time.desc()).label("place")
    ).subquery()
    surplus = select(*ranked.c[:2]).where(ranked.c.place > most)
    old = (time < cutoff) | tuple_(user, name).in_(surplus)
    return connection.execute(delete(time.table).where(old)).rowcount


def _of(user: str) -> ColumnElement[bool]:
    return func.lower(preferences.c.teacher) == user.strip().lower()


def _row(preference: Preference) -> dict[str, object]:
    return dict(zip(preferences.c.keys(), preference, strict=True))


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[Preference]:
    query = select(preferences).where(*conditions).order_by(preferences.c.made)
    return [Preference(*row) for row in connection.execute(query)]


def _delete(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    if count := connection.execute(delete(preferences).where(*conditions)).rowcount:
        _announce(connection)
    return count


def _announce(connection: Connection) -> None:
    """Not a counter, which a restored backup could bring back to the number that the workers have."""
    registers.put(connection, "preferences", secrets.randbits(62))
