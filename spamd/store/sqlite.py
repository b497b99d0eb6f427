"""What is particular to SQLite.

Each transaction opens the file afresh. So a file that is damaged, replaced or mended is seen at once,
no connection crosses a fork, and an idle database is one file, with no `-wal` beside it.
"""

import fcntl
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine

from spamd.command import COMMAND
from spamd.store.errors import DamagedError, StoreError

FILE_NAME = "spamd.db"
PRIVATE = 0o600
LEAST_ROOM = 1_000_000

_RESTORE = f"bring a backup back with `{COMMAND} restore --force FILE`"
_ACCESS = "check that the file is there, and that this user may write it and its folder"
_FIXES = {
    sqlite3.SQLITE_BUSY: "another program holds it; end that program, or try again",
    sqlite3.SQLITE_FULL: "free some space on its disk",
    sqlite3.SQLITE_IOERR: "check that its disk is sound and not full",
    sqlite3.SQLITE_CANTOPEN: _ACCESS,
    sqlite3.SQLITE_READONLY: _ACCESS,
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
}


class Sqlite:
    def __init__(self, path: Path, lock_wait_seconds: float) -> None:
        self.path = path.absolute()
        self.name = str(self.path)
        self._lock_wait_seconds = lock_wait_seconds
        self.engine = create_engine("sqlite://", creator=self.connect, poolclass=NullPool)

    def connect(self) -> sqlite3.Connection:
        # "rw" keeps SQLite from making a missing file, which it would make readable by all.
        uri = f"{self.path.as_uri()}?mode=rw"
        return sqlite3.connect(uri, timeout=self._lock_wait_seconds, isolation_level=None, uri=True)

    def is_missing(self) -> bool:
        return not self.path.exists() or self.path.stat().st_size == 0

    def prepare(self) -> None:
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            # Never open a file that exists: closing it would drop the locks of this process's connections.
            with suppress(FileExistsError):
                self.path.touch(PRIVATE, exist_ok=False)
                if os.geteuid() == 0:  # As SQLite does with its side files, or the daemon could not write it.
                    folder = self.path.parent.stat()
                    os.lchown(self.path, folder.st_uid, folder.st_gid)
        except OSError as error:
            raise StoreError(f"cannot make {self.name}: {error.strerror}; choose another --data") from None

    def protect(self) -> None:
        """Close a file that was copied here to other users. SQLite gives its `-wal` the same mode."""
        with suppress(OSError):
            if self.path.stat().st_mode & 0o077:
                self.path.chmod(PRIVATE)

    def check_room(self) -> None:
        """SQLite notices a full disk only when it has something to write."""
        if shutil.disk_usage(self.path.parent).free < LEAST_ROOM:
            raise StoreError(f"{self.name}: less than 1 MB is free: {_FIXES[sqlite3.SQLITE_FULL]}")

    def begin(self, connection: Connection, write: bool) -> None:
        if write:
            self._require_writable()
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def _require_writable(self) -> None:
        """SQLite opens a read-only file without a word, and leaves its side files read-only for good."""
        if not os.access(self.path, os.W_OK, effective_ids=True):
            raise StoreError(f"{self.name}: readonly database: {_ACCESS}")
        for side in ("-wal", "-shm"):
            with suppress(OSError):
                Path(self.name + side).chmod(PRIVATE)

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        # The change to WAL fails at once, instead of waiting, if two processes ask for it together.
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            self.begin(connection, write=True)
            yield
        finally:
            os.close(folder)

    def erase_deleted(self, connection: Connection) -> None:
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
            raise StoreError(
                f"{self.name}: deleted data stays in the file until another program stops reading it"
            )

    def explain(self, error: BaseException) -> StoreError:
        fix = _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "check that it is spamd's database")
        return (DamagedError if fix is _RESTORE else StoreError)(f"{self.name}: {error}: {fix}")
