"""`spamd lessons`: see what was taught, and take it back."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, starmap
from pathlib import Path
from typing import Any, TypeVar

import click

from spamd.cli.listing import Record, record, show
from spamd.cli.progress import progress
from spamd.cli.suspects import suspects
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.labels import Label, Source
from spamd.learning import trainer
from spamd.mail import mailboxes
from spamd.mail.identity import digest
from spamd.store import selection
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from spamd.store.selection import Selection
from spamd.store.votes import Ballot

F = TypeVar("F", bound=Callable[..., None])

EXAMPLES = """\b
Examples:
  spamd lessons --user alice --since 7d
  spamd lessons --label ham --source move --json
  spamd lessons suspects
  spamd lessons forget 3f9c2a71b0de
"""
FORGET_EXAMPLES = """\b
Examples:
  spamd lessons forget 3f9c2a71b0de message.eml
  spamd lessons forget --user alice
  spamd lessons forget --since 2026-11-02 --until "2026-11-02 12:00" --yes
"""
UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
PREVIEWED = 20


def _time(text: str) -> datetime:
    text = text.strip()
    try:
        if ago := re.fullmatch(r"(\d+) *([mhdw])", text.lower()):
            return datetime.now(UTC) - timedelta(**{UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time: write 2026-11-02, '2026-11-02 14:30', 90m, 12h or 7d"
        ) from None


def _filters(command: F) -> F:
    for option in (
        click.option("--until", type=_time, metavar="TIME", help="Taught before this."),
        click.option(
            "--since", type=_time, metavar="TIME", help="A local date or time, or an age such as 7d."
        ),
        click.option("--source", type=click.Choice(Source, case_sensitive=False), help="How it was taught."),
        click.option(
            "--label", type=click.Choice(Label, case_sensitive=False), help="What it was taught as."
        ),
        click.option("--user", metavar="NAME", help="Who taught it. `spamd learn` is postmaster."),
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
        show(_records(ledger, selection.chosen(ledger, Selection(**filters))), as_json)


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
        digests = frozenset(found for name in messages for found in _digests(ledger, name))
        ballots = selection.chosen(ledger, Selection(digests if messages else None, **filters))
        if not ballots:
            raise SpamdError(f"no lesson in {database.name} matches: `spamd lessons` lists them")
        _preview(ledger, ballots)
        if dry_run or not (yes or _confirmed()):
            click.echo("Nothing was changed." + " Give --yes to go ahead." * (not dry_run))
            sys.exit(0 if dry_run else 1)
        done = selection.forget(ledger, ballots)
        click.echo(f"Forgot {done.erased} lessons; {done.kept} stay on other votes.")
        try:
            trainer.refresh(ledger, progress)  # The saved model holds hashed fragments of them too.
        finally:
            database.erase_deleted()
        click.echo("The model is now what the remaining lessons teach.")


lessons.add_command(suspects)


def _digests(ledger: Ledger, name: str) -> list[bytes]:
    if re.fullmatch(r"(?:[0-9a-fA-F]{2}){4,16}", name.strip()) and not Path(name).exists():
        found = selection.digests_starting(ledger, bytes.fromhex(name))
        if len(found) != 1:
            raise SpamdError(f"{len(found) or 'no'} lessons have the id {name}: `spamd lessons` lists them")
        return found
    return [digest(one.raw) for one in mailboxes.read(name) if isinstance(one, mailboxes.Message)]


def _preview(ledger: Ledger, ballots: Sequence[Ballot]) -> None:
    show(islice(_records(ledger, ballots), PREVIEWED))
    erased, kept = selection.forget(ledger, ballots, preview=True)
    if erased + kept > PREVIEWED:
        click.echo(f"and {erased + kept - PREVIEWED} more")
    click.echo(f"This erases {erased} lessons from {ledger.database.name}; {kept} stay on other votes.")


def _confirmed() -> bool:
    try:
        return click.confirm("Forget them?")
    except click.Abort:
        click.echo()
        return False


def _records(ledger: Ledger, ballots: Sequence[Ballot]) -> Iterator[Record]:
    return starmap(record, selection.lessons_of(ledger, ballots))
