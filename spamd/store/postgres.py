"""What is particular to PostgreSQL. Every wait is bounded, so a dead server or host stops no other."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from spamd.config.store import Store
from spamd.store import schema
from spamd.store.errors import StoreError

#: The advisory lock that every writer takes: "spamd" in ASCII.
WRITERS_LOCK = 0x7370616D64
#: The server drops a host that freezes in the middle of a transaction, which frees that lock.
FROZEN_SECONDS = 30
#: libpq's settings, unless the URL gives its own.
NETWORK = {
    "application_name": "spamd-milter",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}


class Postgres:
    def __init__(self, settings: Store) -> None:
        url = _url(settings)
        #: The history has a lock and tables of its own.
        self.writers_lock, self.tables = WRITERS_LOCK, schema.metadata
        self.name = url.set(drivername="postgresql", query={})._replace(password=None).render_as_string()
        self._limits = (
            f"SET LOCAL lock_timeout = {max(1, int(settings.lock_wait_seconds * 1000))};"
            f"SET LOCAL idle_in_transaction_session_timeout = {FROZEN_SECONDS * 1000}"
        )
        try:
            # Behind PgBouncer each transaction may get another server connection, with other statements.
            unprepared = {"prepare_threshold": None}
            self.engine = create_engine(
                url, pool_pre_ping=True, pool_size=2, max_overflow=-1, connect_args=unprepared
            )
        except ImportError:
            raise StoreError(
                "PostgreSQL needs its driver: in a clone, run `sudo deploy/install postgres` (service) "
                "or `.venv/bin/pip install -e '.[postgres]'`"
            ) from None

    def is_missing(self) -> bool:
        return False

    def prepare(self) -> None:
        """The administrator makes the database."""

    def protect(self) -> None:
        """The server does that."""

    def check_room(self) -> None:
        """The server does that too."""

    def begin(self, connection: Connection, write: bool) -> None:
        level = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        lock = f"; SELECT pg_advisory_xact_lock({self.writers_lock})" if write else ""
        connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL {level}; {self._limits}{lock}")

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        self.begin(connection, write=True)
        yield

    def erase_deleted(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql(f"VACUUM {', '.join(self.tables.tables)}")

    def explain(self, error: BaseException) -> StoreError:
        # The lines after the first may quote a row.
        cause = str(error).partition("\n")[0]
        return StoreError(f"{self.name}: {cause}")


def _url(settings: Store) -> URL:
    try:
        url = make_url(settings.url or "")
        if settings.password_file:
            url = url.set(password=settings.password_file.read_text("utf-8-sig").strip())
    except OSError as error:
        raise StoreError(f"cannot read `store.password_file` {error.filename}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StoreError("`store.password_file` is not UTF-8 text: save it as UTF-8") from None
    except (ArgumentError, ValueError):
        raise StoreError("`store.url` is not of the form postgresql://USER@HOST:PORT/DATABASE") from None
    return url.set(drivername="postgresql+psycopg", query={**NETWORK, **url.query})
