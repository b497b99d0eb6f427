"""`spamd erase`: remove everything that is stored about a person."""

import sys

import click

from spamd.admin import erase as admin
from spamd.admin.list_entries import as_text
from spamd.cli.confirmation import confirmed
from spamd.cli.progress import progress
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.store.database import Database
from spamd.store.history.database import History

EXAMPLES = f"""\b
Examples:
  {COMMAND} erase alice@example.org
  {COMMAND} erase alice@example.org --account u1042 --yes
"""


@click.command(epilog=EXAMPLES)
@click.argument("address")
@click.option(
    "--account",
    "accounts",
    multiple=True,
    metavar="NAME",
    help="A login of theirs that it does not find itself.",
)
@click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
@click.pass_obj
def erase(settings: Settings, address: str, accounts: tuple[str, ...], yes: bool) -> None:
    """Remove everything from, to or about a person, and rebuild the model without it. It asks first.

    That is lessons, votes, history, preferences, allow and block entries, and the watcher's records. It
    changes no mailbox, no log and no backup. It cannot be undone.
    """
    with Database.open(settings, create=False) as database, History.open(settings, create=False) as history:
        if database.stand_in and history.stand_in:
            raise SpamdError(f"{database.name} does not exist: check --data and --config")
        whom = admin.person(database, address, accounts)
        others = sorted(whom.accounts - {whom.address})
        also = f", and of the account {', '.join(others)}" if others else ""
        click.echo(printable(f"This erases all that {database.name} holds of {whom.address}{also}."))
        for account in admin.still_watched(database, whom):
            click.echo(printable(f"{account} is still watched, and will teach again. See docs/help-desk.md."))
        if not (yes or confirmed("Erase it for good?")):
            click.echo("Nothing was changed. Give --yes to go ahead.")
            sys.exit(1)
        click.echo("Erasing. With millions of history records, this takes a while.", err=True)
        gone = admin.erase(database, history, whom, progress)
    click.echo(
        f"Erased: {gone.records:,} history records, {gone.lessons:,} lessons, {gone.votes:,} votes, "
        f"{gone.preferences:,} preferences and {len(gone.entries):,} list entries."
    )
    for line in as_text(gone.entries):
        click.echo(f"  {printable(line.rstrip())}")
    click.echo("Older backups still hold the lessons, but a restore leaves them out.")
