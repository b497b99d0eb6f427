"""Opens the database, and hands out transactions.

Writers take one lock, so their changes commit in order. A transaction begun inside another, on the same
thread, joins it. Every failure is a `StoreError`. A database that is not ours, or is from a newer
release, is refused untouched. An open `Database` outlives an outage, and threads may share it.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, Self

from sqlalchemy import Connection, MetaData, delete, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from spamd.config import Settings
from spamd.store import migrations, schema
from spamd.store.errors import RefusedError, StoreError
from spamd.store.postgres import Postgres
from spamd.store.sqlite import FILE_NAME, Sqlite

__all__ = ["Database", "StoreError", "copy_tables"]

_ROWS_AT_ONCE = 500
_GONE = "the database is gone. Bring it back, or restart the daemon to begin with an empty one"


class _Transaction(threading.local):
    connection: Connection | None = None
    write = False
    after_commit: list[Callable[[], None]]


class Database:
    #: Whether a missing ledger is made. Once the daemon has a model it says no, for all of its processes.
    may_create: ClassVar[Callable[[], bool]] = lambda: True

    def __init__(self, settings: Settings, file: Path | None = None) -> None:
        """Touches nothing. `file` names a SQLite database other than the site's."""
        self.settings = settings
        self.backend: Sqlite | Postgres = (
            Postgres(settings.store)
            if settings.store.url and not file
            else Sqlite(file or settings.data / FILE_NAME, settings.store.lock_wait_seconds)
        )
        self.name = self.backend.name
        self.stand_in: TemporaryDirectory[str] | None = None
        self._current = _Transaction()

    @classmethod
    def open(cls, settings: Settings, file: Path | None = None, *, create: bool = True) -> Self:
        """Create the database or bring its schema up to date, if need be.

        Without `create`, an empty one that vanishes on closing stands in for a missing one.
        """
        database = cls(settings, file)
        if not create and database.backend.is_missing():
            database.stand_in = TemporaryDirectory()
            database.backend = Sqlite(
                Path(database.stand_in.name, FILE_NAME), settings.store.lock_wait_seconds
            )
        elif not (file or Database.may_create()) and (ledger := Database(settings)).backend.is_missing():
            raise StoreError(f"unable to open {ledger.name}: {_GONE}")
        try:
            database._make_ready()
        except BaseException:
            database.close()
            raise
        return database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.backend.engine.dispose()
        if self.stand_in:
            self.stand_in.cleanup()

    def read(self) -> AbstractContextManager[Connection]:
        """A snapshot. It holds up no writer."""
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[Connection]:
        """Holds up every other writer on every host: keep it short."""
        return self._transaction(write=True)

    def after_commit(self, action: Callable[[], None]) -> None:
        self._current.after_commit.append(action)

    def erase_deleted(self) -> None:
        """Wipe what deleted rows have left on the disk, as far as the database allows."""
        with self._connection() as connection:
            self.backend.erase_deleted(connection)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self.backend.engine.connect() as connection:
                yield connection
                connection.commit()
        except DBAPIError as error:
            raise self.backend.explain(error.orig or error) from None

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Connection]:
        current = self._current
        if current.connection:
            assert current.write or not write, "a write cannot join a read"
            yield current.connection
            return
        with self._connection() as connection:
            self.backend.begin(connection, write)
            if write:
                self._check_version(connection)
            current.connection, current.write, current.after_commit = connection, write, []
            try:
                yield connection
            finally:
                current.connection = None
        for action in current.after_commit:
            action()

    def _make_ready(self) -> None:
        self.backend.prepare()
        with self.read() as connection:
            tables = inspect(connection).get_table_names()
            version = _version(connection) if "alembic_version" in tables else None
        if tables and version != schema.VERSION and not migrations.is_older(version):
            raise self._refusal(version)
        if not tables and isinstance(self.backend, Postgres) and not Database.may_create():
            raise StoreError(f"{self.name} has no tables: {_GONE}")
        self.backend.protect()
        if version != schema.VERSION:
            with self._connection() as connection, self.backend.migrating(connection):
                migrations.upgrade(connection)
                connection.commit()

    def _check_version(self, connection: Connection) -> None:
        """Another host may have been upgraded, or the file replaced, since it was opened."""
        if (version := _version(connection)) != schema.VERSION:
            raise self._refusal(version)

    def _refusal(self, version: str | None) -> RefusedError:
        if version and version.startswith("spamd_"):
            return RefusedError(
                f"{self.name} is from a newer release (its schema is {version}, ours {schema.VERSION}): "
                "upgrade spamd. It was left untouched"
            )
        return RefusedError(
            f"{self.name} is not spamd's, or is from a newer release: upgrade spamd, or give it a database "
            "of its own with --data or `store.url`. It was left untouched"
        )


def copy_tables(metadata: MetaData, reader: Connection, writer: Connection) -> None:
    """Replace all rows of these tables. It works between SQLite and PostgreSQL too."""
    for table in reversed(metadata.sorted_tables):
        writer.execute(delete(table))
    for table in metadata.sorted_tables:
        for some in reader.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)).partitions():
            writer.execute(insert(table), [row._asdict() for row in some])


def _version(connection: Connection) -> str | None:
    version: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return version
