"""Opens the history: `history.db` beside a SQLite ledger, or tables in the site's PostgreSQL database."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, insert, inspect, select

from spamd.config import Settings
from spamd.store.database import Database
from spamd.store.errors import DamagedError, RefusedError, StoreError
from spamd.store.history import tables
from spamd.store.postgres import Postgres

FILE_NAME = "history.db"
#: The advisory lock that its writers take on PostgreSQL: "history" in ASCII.
WRITERS_LOCK = 0x686973746F7279


class History(Database):
    """Open it with `History.open(settings)`. Its transactions are apart from the ledger's."""

    def __init__(self, settings: Settings, file: None = None) -> None:
        super().__init__(settings, None if settings.store.url else settings.data / FILE_NAME)
        if isinstance(self.backend, Postgres):
            self.backend.writers_lock, self.backend.tables = WRITERS_LOCK, tables.metadata

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with super()._connection() as connection:
                yield connection
        except DamagedError:
            fix = "drop the tables named history_*" if self.settings.store.url else "delete that file"
            raise StoreError(
                f"the history in {self.name} is damaged: {fix}, and a new one begins. No lesson is in it"
            ) from None

    def _make_ready(self) -> None:
        self.backend.prepare()
        self.backend.protect()
        with self.read() as connection:
            if inspect(connection).has_table(tables.head.name):
                self._check_version(connection)
                return
        if self.settings.store.url:
            # The ledger refuses a database that has tables, but none of its own.
            Database.open(self.settings).close()
        with self._connection() as connection, self.backend.migrating(connection):
            tables.metadata.create_all(connection)
            if not connection.execute(select(tables.head)).first():
                connection.execute(insert(tables.head).values(version=tables.VERSION, last_id=0))
            connection.commit()

    def _check_version(self, connection: Connection) -> None:
        if connection.scalar(select(tables.head.c.version)) != tables.VERSION:
            raise RefusedError(f"the history in {self.name} is from a newer release: upgrade spamd")
