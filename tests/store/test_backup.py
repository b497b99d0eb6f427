import os
import pwd
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from spamd.config import Settings
from spamd.config.store import Store
from spamd.labels import Source, Verdict
from spamd.learning import trainer
from spamd.store import correspondents, schema, selection, tallies
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from tests.servers.daemon import run_cli
from tests.store.lessons import cli, digests, fingerprint, mixture, spam


def fill(ledger):
    ledger.teach([*mixture(0, 5), spam(0, Source.SAMPLE, "bob"), spam(9, Source.MOVE, "carol")])
    selection.forget(ledger, selection.chosen(ledger, selection.Selection(user="carol")))
    correspondents.add(ledger.database, [-(2**63), 5], datetime.now(UTC))
    tallies.add(ledger.database, {Verdict.HAM: 3})
    trainer.refresh(ledger)


def contents(settings):
    """Every row, but for the ledger's identity and the restore's time, and the model that commands use."""
    with Database.open(settings) as database, database.read() as connection:
        tables = set(schema.metadata.tables.values()) - {schema.head}
        rows = {table.name: set(map(tuple, connection.execute(select(table)))) for table in tables}
        rows["registers"] = {row for row in rows["registers"] if row[0] != "restored"}
        return rows, Ledger(database).head()[1:], fingerprint(trainer.current(database))


@pytest.fixture
def site(sqlite_ledger, tmp_path):
    """A site on SQLite, backed up in `site.backup`."""
    fill(sqlite_ledger)
    cli(sqlite_ledger.database.settings, "backup", tmp_path / "site.backup")
    return sqlite_ledger.database.settings


def test_a_restored_site_has_the_same_rows_and_model(ledger, settings, tmp_path):
    fill(ledger)
    file, elsewhere, before = tmp_path / "site.backup", Settings(data=tmp_path / "new"), contents(settings)
    assert ledger.database.name in cli(settings, "backup", file)
    assert file.stat().st_mode & 0o077 == 0
    assert "5 spam and 5 ham" in cli(elsewhere, "restore", file)
    assert contents(elsewhere) == before

    ledger.teach([spam(20)])
    assert "--force" in cli(settings, "restore", file, status=1)
    assert digests(ledger.lessons())[-1] == spam(20).digest
    assert ledger.database.name in cli(settings, "restore", "--force", file)
    assert contents(settings) == before


def test_one_step_moves_a_site_from_sqlite_to_postgres(site, sqlite_ledger, postgres_url):
    shared = Settings(data=site.data, store=Store(url=postgres_url))
    with closing(sqlite3.connect(site.data / "spamd.db")) as reader:
        reader.execute("SELECT * FROM head").fetchall()  # An open connection keeps new lessons in the -wal.
        sqlite_ledger.teach([spam(20)])
        trainer.refresh(sqlite_ledger)
        cli(shared, "restore", site.data / "spamd.db")
    assert contents(shared) == contents(site)


def test_a_damaged_backup_is_refused_and_changes_nothing(site, tmp_path):
    sound, database = (tmp_path / "site.backup").read_bytes(), (site.data / "spamd.db").read_bytes()
    flips = (len(sound) // 50, len(sound) // 2, len(sound) - 1)
    for damaged in (
        *(sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :] for at in flips),
        *(sound[:-1], sound[: len(sound) // 2], sound + b"more", b"", b"some text"),
        *(database[: len(database) // 2], database[:5000] + bytes(20_000) + database[25_000:]),
    ):
        (tmp_path / "damaged").write_bytes(damaged)
        assert "damaged is damaged" in cli(site, "restore", "--force", tmp_path / "damaged", status=1)
    assert {file.name: file.read_bytes() for file in site.data.iterdir()} == {"spamd.db": database}


def test_a_newer_releases_database_is_not_restored(site, sqlite_ledger, tmp_path):
    with sqlite_ledger.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'spamd_9999'")
    output = cli(Settings(data=tmp_path / "new"), "restore", site.data / "spamd.db", status=1)
    assert f"{site.data}/spamd.db is from a newer release" in output


@pytest.mark.parametrize("start", [0, 8192])
def test_a_corrupt_database_is_set_aside_only_when_told(site, tmp_path, start):
    file, before = site.data / "spamd.db", contents(site)
    corrupt = file.read_bytes()[:start].ljust(file.stat().st_size, b"?")
    file.write_bytes(corrupt)
    assert "--force" in cli(site, "restore", tmp_path / "site.backup", status=1)
    cli(site, "restore", "--force", tmp_path / "site.backup")
    assert file.stat().st_mode & 0o077 == 0
    assert (contents(site), (site.data / "spamd.db.damaged").read_bytes()) == (before, corrupt)


def test_a_backup_overwrites_nothing_unless_told_and_never_the_database(site, tmp_path):
    assert "--force" in cli(site, "backup", tmp_path / "site.backup", status=1)
    cli(site, "backup", "--force", tmp_path / "site.backup")
    assert "database itself" in cli(site, "backup", "--force", site.data / "spamd.db", status=1)
    assert "no database" in cli(Settings(data=tmp_path / "typo"), "backup", tmp_path / "x", status=1)


def test_keep_deletes_only_old_dated_backups_and_only_after_a_good_one(site, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    names = ["mine.backup", "spamd-20200101T000000Z.backup", "spamd-20210101T000000Z.backup"]
    for name in names:
        (folder / name).touch()
    cli(site, "backup", "--keep", 2, folder)
    kept = sorted(file.name for file in folder.iterdir())
    assert kept[:-1] == [names[0], names[2]]
    with closing(sqlite3.connect(site.data / "spamd.db", isolation_level=None)) as connection:
        connection.execute("UPDATE excerpts SET mail = x'00'")
    assert "is damaged" in cli(site, "backup", "--keep", 1, folder, status=1)
    assert sorted(file.name for file in folder.iterdir()) == kept


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_backs_the_service_up_into_its_own_folder_and_restores_from_there(site, folder, tmp_path):
    data, service = folder / "data", pwd.getpwnam("nobody").pw_uid
    data.mkdir(0o700)
    os.chown(data, service, -1)
    run_cli("--data", data, "restore", site.data / "spamd.db")
    run_cli("--data", data, "backup", tmp_path / "roots.backup")
    run_cli("--data", data, "restore", "--force", tmp_path / "roots.backup")
    assert {file.name: file.stat().st_uid for file in data.iterdir()} == {"spamd.db": service}
