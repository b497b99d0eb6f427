"""`spamd backup`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from spamd.cli import owner
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.store.backup import back_up
from spamd.store.database import Database

EXAMPLES = f"""\b
Examples:
  {COMMAND} backup before-upgrade.backup
  {COMMAND} backup --keep 7 /var/backups/spamd-milter
"""
DATED_NAME = "spamd-%Y%m%dT%H%M%SZ.backup"
DATED_NAMES = "spamd-????????T??????Z.backup"


@click.command(epilog=EXAMPLES)
@click.argument("target", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="TARGET is a folder: keep its newest N dated backups."
)
@click.option("--force", is_flag=True, help="Replace TARGET if it exists.")
@click.pass_obj
def backup(settings: Settings, target: Path, keep: int | None, force: bool) -> None:
    """Copy the database to a file, even while the filter runs.

    If TARGET is a folder, the backup gets a dated name in it. A backup holds excerpts of people's mail, so
    only its owner can read it.
    """
    file = target / datetime.now(UTC).strftime(DATED_NAME) if keep or target.is_dir() else target
    if file == target and file.exists() and not force:
        raise SpamdError(f"{file} exists: choose another name, or give --force to replace it")
    with Database.open(settings, create=False) as database:
        if database.stand_in:
            raise SpamdError(f"there is no database at {database.name}: check --data and --config")
        if file.resolve() == Path(database.name).resolve():
            raise SpamdError(f"{file} is the database itself: choose another name")
        try:
            _write(database, file)
        except OSError as error:
            raise SpamdError(f"cannot write {file}: {error.strerror}") from None
    click.echo(f"Backed up {database.name} to {file} ({file.stat().st_size / 1e6:.1f} MB)")
    if keep:
        for old in sorted(set(target.glob(DATED_NAMES)) - {file}, reverse=True)[keep - 1 :]:
            old.unlink()
            click.echo(f"Deleted {old}")


def _write(database: Database, file: Path) -> None:
    try:
        back_up(database, file)
    except PermissionError:  # Root acts as the service's user, but may name a folder of its own.
        owner.resume()
        back_up(database, file)
