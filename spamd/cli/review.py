"""`spamd review`: approve or drop the moves that were held."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime

import click

from spamd.admin import review as held
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Label
from spamd.store.database import Database

EXAMPLES = f"""\b
Examples:
  {COMMAND} review
  {COMMAND} review show 3
  {COMMAND} review approve 3
  {COMMAND} review drop 4 5
"""
EXAMPLES_SHOWN = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
batches_argument = click.argument("batches", metavar="BATCH...", type=int, nargs=-1, required=True)


@click.group(invoke_without_command=True, epilog=EXAMPLES)
@json_option
@click.pass_context
def review(context: click.Context, /, as_json: bool) -> None:
    """List the batches of users' moves that were held, not learned, and why.

    No mail waits for this. A batch that nobody reviews is dropped after 14 days.
    """
    if context.invoked_subcommand:
        return
    with Database.open(context.obj, create=False) as database, database.read():
        batches = held.batches(database)
        if as_json:
            click.echo(json.dumps([one._asdict() for one in batches], indent=1, default=_time))
            return
        for one in batches:
            _describe(database, one)
    advice = (
        f"See all of one with `{COMMAND} review show BATCH`. Then `approve` or `drop` it in the same way."
    )
    click.echo(advice if batches else "No moves are held.")


@review.command()
@click.argument("batch", type=int)
@json_option
@click.pass_obj
def show(settings: Settings, batch: int, as_json: bool) -> None:
    """List the messages of a batch. SCORE is what each scored when it was moved."""
    with Database.open(settings, create=False) as database:
        messages = held.messages(database, batch)
    if as_json:
        click.echo(json.dumps(messages, indent=1))
        return
    click.echo(f"{'ID':12}  SCORE  {'FROM':30}  SUBJECT")
    for one in messages:
        score = "-" if one["score"] is None else f"{one['score']:.3f}"
        click.echo(
            f"{one['id']}  {score:>5}  {printable(one['from']):30.30}  {printable(one['subject']):.60}"
        )


@review.command()
@batches_argument
@click.pass_obj
def approve(settings: Settings, batches: Sequence[int]) -> None:
    """Learn a batch. `spamd lessons forget` takes it back."""
    _settle(settings, batches, held.approve, "Approved")


@review.command()
@batches_argument
@click.pass_obj
def drop(settings: Settings, batches: Sequence[int]) -> None:
    """Throw a batch away, with the preferences that it made. No mailbox is changed."""
    _settle(settings, batches, held.drop, "Dropped")


def _settle(
    settings: Settings, batches: Sequence[int], action: Callable[[Database, int], int], done: str
) -> None:
    with Database.open(settings, create=False) as database, database.write():
        counts = {batch: action(database, batch) for batch in dict.fromkeys(batches)}
    for batch, count in counts.items():
        click.echo(f"{done} batch {batch}: {_messages(count)}.")


def _describe(database: Database, batch: held.HeldBatch) -> None:
    said = "spam" if batch.label is Label.SPAM else "good mail"
    click.echo(
        f"Batch {batch.id}: {_messages(batch.messages)} of {printable(batch.user)}, to be learned as {said}"
    )
    click.echo(f"  {batch.reason}: {batch.explanation}")
    click.echo(
        f"  Held since {batch.began.astimezone():%F %R}. It expires on {batch.expires.astimezone():%F}."
    )
    for one in held.messages(database, batch.id)[:EXAMPLES_SHOWN]:
        click.echo(f"    {printable(one['from']):30.30}  {printable(one['subject']):.60}")
    click.echo()


def _messages(count: int) -> str:
    return f"{count} message{'s' * (count != 1)}"


def _time(time: datetime) -> str:
    return time.astimezone().isoformat(timespec="seconds")
