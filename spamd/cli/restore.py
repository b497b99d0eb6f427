"""`spamd restore`."""

from pathlib import Path

import click

from spamd.cli.progress import progress
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Label
from spamd.learning import trainer
from spamd.store import backup
from spamd.store.database import Database
from spamd.store.errors import DamagedError
from spamd.store.ledger import Ledger

EXAMPLES = f"""\b
Examples:
  {COMMAND} restore --force /var/backups/spamd-milter/spamd-20261102T030000Z.backup
  {COMMAND} restore /var/lib/spamd-milter/spamd.db    # with `store.url` set: move to PostgreSQL
"""


@click.command(epilog=EXAMPLES)
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace the lessons that the database holds.")
@click.pass_obj
def restore(settings: Settings, file: Path, force: bool) -> None:
    """Bring a backup back. A running filter switches to it by itself.

    FILE is a backup, or a spamd.db. It is checked before anything is changed.
    """
    with backup.opened(settings, file) as source:
        try:
            with Database.open(settings) as database:
                backup.restore(source, database, force)
        except DamagedError:
            if not force or settings.store.url:
                raise
            aside = backup.replace_damaged(source)
            click.echo(f"The damaged database is now {aside}: delete it when all is well.")
    with Database.open(settings) as database:
        ledger = Ledger(database)
        counts = ledger.counts()
        click.echo(f"Restored {counts[Label.SPAM]} spam and {counts[Label.HAM]} ham into {database.name}")
        if not trainer.daemon_is_running(settings):
            trainer.refresh(ledger, progress)
