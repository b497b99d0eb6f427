"""`spamd restore`."""

from pathlib import Path

import click

from spamd.admin import restore as admin
from spamd.admin.lessons import wipe_forgotten
from spamd.cli.progress import progress
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Label
from spamd.learning import trainer
from spamd.store.database import Database
from spamd.store.history.to_postgres import copy_history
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
    restored = admin.restore(settings, file, force)
    if restored.damaged:
        click.echo(f"The damaged database is now {restored.damaged}: delete it when all is well.")
    if copy_history(settings, file):
        click.echo("Copied the history too.")
    with Database.open(settings) as database:
        ledger = Ledger(database)
        counts = ledger.counts()
        click.echo(f"Restored {counts[Label.SPAM]} spam and {counts[Label.HAM]} ham into {database.name}")
        if restored.erased_again:
            click.echo("The people who were erased after this backup was made were left out.")
            wipe_forgotten(ledger, progress)
        elif not trainer.daemon_is_running(settings):
            trainer.refresh(ledger, progress)
