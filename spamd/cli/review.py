"""`spamd review`: approve or drop the moves that were held."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from spamd.admin import review as held
from spamd.admin.wording import counted
from spamd.cli.json_output import print_json
from spamd.cli.terminal import printable, score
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
            print_json([one._asdict() for one in batches])
            return
        for one in batches:
            _describe(database, one)
    advice = (
        f"`{COMMAND} review show BATCH` lists a batch. `review approve BATCH` learns it, and "
        "`review drop BATCH` throws it away."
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
        print_json(messages)
        return
    click.echo(f"{'ID':12}  SCORE  {'FROM':30}  SUBJECT")
    for one in messages:
        click.echo(f"{one['id']}  {score(one['score']):>5}  {_about(one)}")


@review.command()
@batches_argument
@click.pass_obj
def approve(settings: Settings, batches: Sequence[int]) -> None:
    """Learn a batch. `lessons forget` takes it back."""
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
        click.echo(f"{done} batch {batch}: {counted(count, 'message')}.")


def _describe(database: Database, batch: held.HeldBatch) -> None:
    messages = counted(batch.messages, "message")
    said = "spam" if batch.label is Label.SPAM else "good mail"
    click.echo(f"Batch {batch.id}: {messages} of {printable(batch.user)}, to be learned as {said}")
    click.echo(f"  {batch.reason}: {batch.explanation}")
    click.echo(
        f"  Held since {batch.began.astimezone():%F %R}. "
        f"If you do nothing, it is dropped on {batch.expires.astimezone():%F}."
    )
    for one in held.messages(database, batch.id)[:EXAMPLES_SHOWN]:
        click.echo(f"    {_about(one)}")
    click.echo()


def _about(message: dict[str, Any]) -> str:
    return f"{printable(message['from']):30.30}  {printable(message['subject']):.60}"
