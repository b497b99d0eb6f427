"""Remembers who was erased, by a hash, so that a restore can erase them again.

The marks are in the database, which all hosts share, and in a file, which outlasts a damaged database.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, Text, select

from spamd.mail.addresses import canonical
from spamd.mail.features import correspondent
from spamd.store import erasure, registers, schema
from spamd.store.database import Database
from spamd.store.sqlite import PRIVATE

#: When each was erased, in milliseconds, by the name of its register.
Marks = dict[str, int]

_PREFIX = "erased:"
_ADDRESS = re.compile(r"[\w.+=-]+@[\w.-]+")


def note(database: Database, names: Collection[str]) -> None:
    """These are addresses and accounts, in lower case."""
    marks = dict.fromkeys(map(_mark, names), int(datetime.now(UTC).timestamp() * 1000))
    put(database, marks)
    (file := _file(database.settings.data)).parent.mkdir(0o700, parents=True, exist_ok=True)
    file.touch(PRIVATE)
    with file.open("a") as lines:
        lines.writelines(f"{mark} {time}\n" for mark, time in marks.items())


def put(database: Database, marks: Marks) -> None:
    with database.write() as connection:
        for mark, time in marks.items():
            registers.put(connection, mark, time)


def in_database(database: Database) -> Marks:
    table = registers.registers
    with database.read() as connection:
        return dict(connection.execute(select(table).where(table.c.name.startswith(_PREFIX))).all())


def in_file(data: Path) -> Marks:
    with suppress(FileNotFoundError):
        lines = re.findall(rf"(?m)^({_PREFIX}\S+) (\d+)$", _file(data).read_text(errors="replace"))
        return {mark: int(time) for mark, time in lines}
    return {}


def names_in(database: Database, marks: Marks) -> set[str]:
    """The addresses and accounts that have one of these marks, and that the database holds anywhere."""
    found = set()
    with database.read() as connection:
        for text in _texts(connection) if marks else ():
            addresses = (one for word in text.split() if "@" in word for one in _ADDRESS.findall(word))
            found |= {name for name in (text.lower(), *map(canonical, addresses)) if _mark(name) in marks}
    return found


def _texts(connection: Connection) -> Iterator[str]:
    for table in schema.metadata.sorted_tables:
        for column in table.columns:
            if isinstance(column.type, Text):
                yield from filter(None, connection.scalars(select(column).distinct()))
    yield from (text for _, _, text in erasure.excerpt_texts(connection))


def _mark(name: str) -> str:
    return f"{_PREFIX}{correspondent(name)}"


def _file(data: Path) -> Path:
    return data / "erased"
