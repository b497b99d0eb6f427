"""Backs the database up and restores it, beside running daemons.

A backup is a SQLite database in one zstandard frame, whose checksum covers every byte. Both ways copy rows
from one snapshot in one transaction, so they work alike for SQLite and PostgreSQL, and between them.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import zstandard
from sqlalchemy import Connection, update

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.store import (  # noqa: F401 (Importing a module adds its tables to those that are copied.)
    lists,
    outgoing,
    registers,
    schema,
    sightings,
    watching,
)
from spamd.store.database import Database, copy_tables
from spamd.store.errors import DamagedError, RefusedError, StoreError
from spamd.store.ledger import Ledger
from spamd.store.sqlite import FILE_NAME, PRIVATE

_SQLITE_MAGIC = b"SQLite format 3\0"


def back_up(database: Database, target: Path) -> None:
    """The file appears whole or not at all."""
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".spamd-", dir=target.parent) as scratch:
        plain, packed = Path(scratch, FILE_NAME), Path(scratch, "packed")
        with Database.open(database.settings, plain) as copy:
            _copy(database, copy)
            _read_every_lesson(copy)
        packed.touch(PRIVATE)
        with plain.open("rb") as source, packed.open("wb") as sink:
            zstandard.ZstdCompressor(1, write_checksum=True).copy_stream(source, sink)
            sink.flush()
            os.fsync(sink.fileno())
        packed.replace(target)


@contextmanager
def opened(settings: Settings, file: Path) -> Iterator[Database]:
    """A checked working copy of a backup, or of another site's `spamd.db`."""
    settings.data.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".spamd-", dir=settings.data) as scratch:
        plain = Path(scratch, FILE_NAME)
        try:
            _extract(file, plain)
            copy = Database.open(settings, plain)
            _read_every_lesson(copy)
        except (zstandard.ZstdError, sqlite3.Error, DamagedError) as error:
            raise SpamdError(f"{file} is damaged, or is no backup ({error}). Nothing was changed") from None
        except RefusedError as error:
            raise SpamdError(str(error).replace(str(plain.absolute()), str(file))) from None
        with copy:
            yield copy


def restore(backup: Database, database: Database, overwrite: bool) -> None:
    with database.write() as connection:
        if not overwrite and (held := sum(Ledger(database).counts().values())):
            raise StoreError(f"{database.name} already holds {held} lessons: give --force to replace them")
        _copy(backup, database)
        _note_restore(connection)


def replace_damaged(backup: Database) -> Path:
    """Swap the working copy for a file that cannot even be emptied, and say where that file is now.

    A running daemon never finds an empty ledger in between, which would cost it its model.
    """
    file = backup.settings.data / FILE_NAME
    aside = file.with_name(f"{FILE_NAME}.damaged")
    with backup.write() as connection:
        _rename_ledger(connection)
        _note_restore(connection)
    aside.unlink(missing_ok=True)
    aside.hardlink_to(file)
    for suffix in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{file}{suffix}").replace(f"{aside}{suffix}")
    Path(backup.name).replace(file)
    return aside


def _note_restore(connection: Connection) -> None:
    """The watcher will see again all the moves that were made since the backup."""
    registers.put_time(connection, "restored", datetime.now(UTC))


def _rename_ledger(connection: Connection) -> None:
    """Running daemons see the new identity, and drop the model that they hold."""
    connection.execute(update(schema.head).values(identity=uuid4().hex))


def _copy(source: Database, target: Database) -> None:
    with source.read() as reader, target.write() as writer:
        copy_tables(schema.metadata, reader, writer)
        _rename_ledger(writer)


def _extract(file: Path, plain: Path) -> None:
    with file.open("rb") as source:
        is_database = source.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    with closing(sqlite3.connect(plain)) as copy:
        if is_database:  # It may be in use, with its newest lessons in a -wal file.
            with closing(_connect(file)) as original:
                original.backup(copy)
        else:
            _decompress(file, plain)
        if not copy.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise DamagedError("it is empty")
        if copy.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise DamagedError("SQLite's integrity check fails")


def _connect(file: Path) -> sqlite3.Connection:
    # SQLite makes a -wal file even to read, unless it is told that nobody else is writing.
    alone = not (os.access(file.parent, os.W_OK, effective_ids=True) or Path(f"{file}-wal").exists())
    return sqlite3.connect(f"{file.absolute().as_uri()}?immutable={alone:d}", uri=True)


def _decompress(file: Path, plain: Path) -> None:
    frame = zstandard.ZstdDecompressor().decompressobj()
    with file.open("rb") as source, plain.open("wb") as sink:
        while chunk := source.read(4096):
            sink.write(frame.decompress(chunk))
    if not frame.eof or frame.unused_data:
        raise DamagedError("it does not end where it should")


def _read_every_lesson(database: Database) -> None:
    for lesson in Ledger(database).lessons():
        _ = lesson.mail
