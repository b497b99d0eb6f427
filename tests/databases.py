"""Fixtures for tests that need a database."""

import tempfile
from pathlib import Path

import psycopg
import pytest

from spamd.config import Settings
from spamd.config.store import Store
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from tests.servers.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="spamd-test-") as folder:
        Path(folder).chmod(0o755)
        with Postgres(Path(folder)) as server:
            yield server


@pytest.fixture(scope="session")
def reused_url(postgres):
    return postgres.new_database()


@pytest.fixture
def postgres_url(reused_url):
    """An empty database. Emptying one is much quicker than making one."""
    with psycopg.connect(reused_url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return reused_url


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """A test that asks for this runs on both databases."""
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Settings(data=tmp_path / "data", store=Store(url=url))


@pytest.fixture
def database(settings):
    with Database.open(settings) as database:
        yield database


@pytest.fixture
def ledger(database):
    return Ledger(database)


@pytest.fixture
def sqlite_ledger(tmp_path):
    with Database.open(Settings(data=tmp_path / "data", store=Store(lock_wait_seconds=0.2))) as database:
        yield Ledger(database)
