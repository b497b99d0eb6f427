"""Single numbers and times that the site keeps by name."""

from datetime import UTC, datetime

from sqlalchemy import BigInteger, Column, Connection, Table, Text, insert, select, update

from spamd.store.schema import metadata

registers = Table(
    "registers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)


def get(connection: Connection, name: str) -> int:
    """0 if it was never set."""
    return connection.scalar(select(registers.c.value).where(registers.c.name == name)) or 0


def put(connection: Connection, name: str, value: int) -> None:
    if not connection.execute(update(registers).where(registers.c.name == name).values(value=value)).rowcount:
        connection.execute(insert(registers).values(name=name, value=value))


def get_time(connection: Connection, name: str) -> datetime | None:
    seconds = get(connection, name)
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def put_time(connection: Connection, name: str, time: datetime) -> None:
    put(connection, name, int(time.timestamp()))
