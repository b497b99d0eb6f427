"""The postmaster's allow and block entries. They are in the ledger's database, and in its backups."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum

import msgspec
from sqlalchemy import BigInteger, Boolean, Column, Connection, Table, Text, bindparam, delete, insert, select

from spamd.store.database import Database
from spamd.store.schema import Moment, metadata, word

#: The scope of an entry that is for everyone.
SITE = ""


class Kind(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"


class Entry(msgspec.Struct, frozen=True):
    kind: Kind
    #: An address, a domain with its subdomains, or a network such as `192.0.2.0/24`, in canonical form.
    sender: str
    #: Whose mail it is for: SITE, a domain, an address, or `name@` for that name in every domain.
    scope: str = SITE
    #: An allow entry also holds for mail from these networks that is not authenticated.
    networks: tuple[str, ...] = ()
    #: Whether a block entry refuses the mail, where it may, instead of marking it.
    reject: bool = False
    note: str = ""
    expires: datetime | None = None
    added: datetime | None = None


entries = Table(
    "list_entries",
    metadata,
    Column("sender", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("kind", word(Kind), nullable=False),
    Column("networks", Text, nullable=False),
    Column("reject", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    Column("expires", Moment),
    Column("added", Moment, nullable=False),
)

# At most one row. It is random, so that a restored backup differs from what it replaces.
revisions = Table(
    "list_revision", metadata, Column("revision", BigInteger, primary_key=True, autoincrement=False)
)


def revision(database: Database) -> int:
    """It differs after any change."""
    with database.read() as connection:
        return connection.scalar(select(revisions.c.revision)) or 0


def load(database: Database) -> list[Entry]:
    """Every entry that has not expired, by scope and sender."""
    current = entries.c.expires.is_(None) | (entries.c.expires > datetime.now(UTC))
    with database.read() as connection:
        rows = connection.execute(select(entries).where(current).order_by("scope", "sender")).mappings()
        return [Entry(**{**row, "networks": tuple(row["networks"].split())}) for row in rows]


def add(database: Database, new: Iterable[Entry]) -> None:
    """Each replaces any entry with the same sender and scope."""
    now, latest = datetime.now(UTC), {(entry.sender, entry.scope): entry for entry in new}
    rows = [
        msgspec.structs.asdict(entry) | {"networks": " ".join(entry.networks), "added": entry.added or now}
        for entry in latest.values()
    ]
    if rows:
        with database.write() as connection:
            _delete(connection, latest.values())
            connection.execute(insert(entries), rows)


def remove(database: Database, old: Iterable[Entry]) -> None:
    with database.write() as connection:
        _delete(connection, old)


def _delete(connection: Connection, old: Iterable[Entry]) -> None:
    """Expired entries go with them."""
    one = delete(entries).where(entries.c.sender == bindparam("who"), entries.c.scope == bindparam("whose"))
    if keys := [{"who": entry.sender, "whose": entry.scope} for entry in old]:
        connection.execute(one, keys)
    connection.execute(delete(entries).where(entries.c.expires <= datetime.now(UTC)))
    connection.execute(delete(revisions))
    connection.execute(insert(revisions).values(revision=secrets.randbits(62) + 1))
