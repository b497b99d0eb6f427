"""`spamd lessons`: see what was taught, and take it back."""

import sys
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

import click

from spamd.admin.lessons import check_user, digests_named, records, wipe_forgotten
from spamd.admin.times import parse_time
from spamd.admin.wording import counted
from spamd.cli.confirmation import confirmed
from spamd.cli.listing import show
from spamd.cli.progress import progress
from spamd.cli.suspects import suspects
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.labels import Label, Source
from spamd.store import selection
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from spamd.store.selection import Selection
from spamd.store.votes import StoredVote

F = TypeVar("F", bound=Callable[..., None])

EXAMPLES = f"""\b
Examples:
  {COMMAND} lessons --user alice --since 7d
  {COMMAND} lessons --label ham --source move --json
  {COMMAND} lessons suspects
  {COMMAND} lessons forget 3f9c2a71b0de
"""
FORGET_EXAMPLES = f"""\b
Examples:
  {COMMAND} lessons forget 3f9c2a71b0de message.eml
  {COMMAND} lessons forget --user alice
  {COMMAND} lessons forget --since 2026-11-02 --until "2026-11-02 12:00" --yes
"""
PREVIEWED = 20


def _filters(command: F) -> F:
    for option in (
        click.option("--until", type=parse_time, metavar="TIME", help="Taught before this."),
        click.option(
            "--since", type=parse_time, metavar="TIME", help="A local date or time, or an age such as 7d."
        ),
        click.option("--source", type=click.Choice(Source, case_sensitive=False), help="How it was taught."),
        click.option(
            "--label", type=click.Choice(Label, case_sensitive=False), help="What it was taught as."
        ),
        click.option("--user", metavar="NAME", help=f"Who taught it. `{COMMAND} learn` is postmaster."),
    ):
        command = option(command)
    return command


@click.group(invoke_without_command=True, epilog=EXAMPLES)
@_filters
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array, with every vote.")
@click.pass_context
def lessons(context: click.Context, /, as_json: bool, **filters: Any) -> None:
    """List what it was taught, oldest first. SCORE is what a message scored before it was learned."""
    if context.invoked_subcommand:
        if as_json or any(value is not None for value in filters.values()):
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    with Database.open(context.obj, create=False) as database:
        ledger = Ledger(database)
        if not as_json:
            check_user(ledger, filters["user"])
        show(records(ledger, selection.chosen(ledger, Selection(**filters))), as_json)


@lessons.command(epilog=FORGET_EXAMPLES)
@click.argument("messages", nargs=-1, metavar="[ID|PATH]...", type=click.Path(readable=False))
@_filters
@click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
@click.option("--dry-run", is_flag=True, help="Only show what would be forgotten.")
@click.pass_obj
def forget(settings: Settings, /, messages: Sequence[str], yes: bool, dry_run: bool, **filters: Any) -> None:
    """Erase lessons, and rebuild the model without them. It shows them and asks first.

    Name messages by their id or their file, or choose by user or time. A lesson that others taught too stays,
    on their votes. The watcher teaches a forgotten message again only if someone moves it afresh.
    """
    if not messages and all(value is None for value in filters.values()):
        raise click.UsageError("say what to forget: an ID, a PATH, --user, --since or --until")
    with Database.open(settings, create=False) as database:
        ledger = Ledger(database)
        digests = frozenset(found for name in messages for found in digests_named(ledger, name))
        votes = selection.chosen(ledger, Selection(digests if messages else None, **filters))
        if not votes:
            check_user(ledger, filters["user"])
            raise SpamdError(f"no lesson in {database.name} matches: `{COMMAND} lessons` lists them")
        _preview(ledger, votes)
        if dry_run or not (yes or confirmed("Forget them?")):
            click.echo("Nothing was changed." + " Give --yes to go ahead." * (not dry_run))
            sys.exit(0 if dry_run else 1)
        done = selection.forget(ledger, votes)
        click.echo(f"Forgot {counted(done.erased, 'lesson')}; {done.kept} stay on other votes.")
        wipe_forgotten(ledger, progress)
        click.echo("The model is now what the remaining lessons teach.")


lessons.add_command(suspects)


def _preview(ledger: Ledger, votes: Sequence[StoredVote]) -> None:
    show(islice(records(ledger, votes), PREVIEWED))
    erased, kept = selection.forget(ledger, votes, preview=True)
    if erased + kept > PREVIEWED:
        click.echo(f"and {erased + kept - PREVIEWED} more")
    going = counted(erased, "lesson")
    click.echo(f"This erases {going} from {ledger.database.name}; {kept} stay on other votes.")
