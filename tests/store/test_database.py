import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from spamd.config import Settings
from spamd.config.store import Store
from spamd.store import (
    schema,
    watching,  # noqa: F401
)
from spamd.store.database import Database
from spamd.store.errors import DamagedError, RefusedError, StoreError
from spamd.store.ledger import Ledger
from tests.servers.postgres import PASSWORD
from tests.servers.process import free_port
from tests.store.lessons import SPAM, cli, digests, limit, spam


def test_the_migrations_give_exactly_the_schema(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert context.get_current_revision() == schema.VERSION
        assert compare_metadata(context, schema.metadata) == []
        for name, table in schema.metadata.tables.items():  # Alembic does not compare primary keys.
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_opening_a_current_database_does_not_import_alembic(sqlite_ledger):
    data = sqlite_ledger.database.settings.data
    command = [sys.executable, "-X", "importtime", "-m", "spamd", "--data", data, "status"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sqlalchemy" in imports
    assert "alembic" not in imports


def test_many_can_create_it_at_once(settings):
    def identity(_):
        with Database.open(settings) as database:
            return Ledger(database).head().identity

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(identity, range(6)))) == 1


def test_a_newer_database_is_refused_even_by_one_who_has_it_open(ledger, settings):
    with ledger.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'spamd_9999'")
    with pytest.raises(RefusedError, match="newer release"):
        Database.open(settings)
    with pytest.raises(RefusedError, match="newer release"):
        ledger.teach([spam(0)])


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE customers (name)",
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('1a2b')",
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('spamd_9999')",
    ],
)
def test_a_foreign_or_newer_file_is_left_untouched(tmp_path, script):
    file = tmp_path / "spamd.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)
    before = file.read_bytes(), file.stat().st_mode
    with pytest.raises(RefusedError, match="left untouched"):
        Database.open(Settings(data=tmp_path))
    assert (list(tmp_path.iterdir()), file.read_bytes(), file.stat().st_mode) == ([file], *before)


def test_only_the_owner_can_read_the_folder_and_the_files(sqlite_ledger):
    settings = sqlite_ledger.database.settings
    with sqlite_ledger.database.write():
        sqlite_ledger.teach([spam(0)])
        files = [settings.data, *settings.data.iterdir()]
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in files}
    assert modes == {"data": 0o700, "spamd.db": 0o600, "spamd.db-wal": 0o600, "spamd.db-shm": 0o600}
    (settings.data / "spamd.db").chmod(0o644)
    Database.open(settings).close()
    assert (settings.data / "spamd.db").stat().st_mode & 0o077 == 0


def test_reading_commands_create_nothing(tmp_path):
    settings = Settings(data=tmp_path / "data")
    assert cli(settings, "lessons", "--json").split() == ["[", "]"]
    assert "does not exist" in cli(settings, "status")
    assert not settings.data.exists()


def test_a_file_that_is_no_database_names_the_fix(tmp_path):
    (tmp_path / "spamd.db").write_bytes(b"not a database" * 100)
    with pytest.raises(DamagedError, match="spamd restore --force"):
        Database.open(Settings(data=tmp_path))


def test_a_writer_waits_a_bounded_time_for_the_lock_and_a_reader_not_at_all(ledger):
    limit(ledger, lock_wait_seconds=0.2)
    with Database.open(ledger.database.settings) as other:
        with ledger.database.write():
            ledger.teach([spam(0)])
            assert Ledger(other).counts()[SPAM] == 0
            with pytest.raises(StoreError, match="lock"):
                Ledger(other).teach([spam(1)])
        Ledger(other).teach([spam(1)])
    assert ledger.counts()[SPAM] == 2


def test_a_host_that_freezes_while_it_writes_loses_the_lock_and_its_changes(postgres_url, monkeypatch):
    def freeze():
        with frozen.write():
            Ledger(frozen).teach([spam(0)])
            Ledger(other).teach([spam(1)])

    settings = Settings(store=Store(url=postgres_url, lock_wait_seconds=60))
    with Database.open(settings) as other:
        monkeypatch.setattr("spamd.store.postgres.FROZEN_SECONDS", 1)
        with Database(settings) as frozen, pytest.raises(StoreError):
            freeze()
        assert digests(Ledger(other).lessons()) == [spam(1).digest]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://spamd:hunter2@127.0.0.1:{closed}/site",
        "postgresql://spamd@127.0.0.1:{closed}/site?password=hunter2",
        "postgresql://spamd:hunter2@127.0.0.1:{open}/site",
        "postgresql://spamd:a@hunter2@127.0.0.1:{closed}/site",
        "postgresql://spamd:hunter2/site",
        "mysql://spamd:hunter2@127.0.0.1:{closed}/site",
    ],
)
def test_no_message_holds_the_password(tmp_path, postgres, url, monkeypatch):
    monkeypatch.setenv("SPAMD_STORE__URL", url.format(closed=free_port(), open=postgres.port))
    output = cli(Settings(data=tmp_path / "data"), "status", status=1)
    assert "127.0.0.1" in output or "url" in output
    assert "hunter2" not in output


def test_the_password_can_come_from_a_file(tmp_path, postgres):
    (tmp_path / "password").write_text(f"\ufeff{PASSWORD}\r\n")
    url = postgres.new_database().replace(f":{PASSWORD}", "")
    with Database.open(Settings(store=Store(url=url, password_file=tmp_path / "password"))) as database:
        assert database.name == url
