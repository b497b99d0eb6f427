"""`spamd recall`: move a spam and its copies out of everyone's inbox, or undo that."""

import sys
from collections.abc import Iterator

import click

from spamd.admin.recall import DeliveredCopy, Plan, Result, carry_out, past_recalls, plan, undo
from spamd.admin.saved import only_message
from spamd.admin.wording import counted
from spamd.cli.confirmation import confirmed
from spamd.cli.json_output import print_json
from spamd.cli.record import is_id
from spamd.cli.terminal import print_lines, printable, table
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.store.database import Database

EXAMPLES = f"""\b
Examples:
  {COMMAND} recall 48213
  {COMMAND} recall --dry-run phish.eml
  {COMMAND} recall --list
  {COMMAND} recall --undo 7
"""


@click.command(epilog=EXAMPLES)
@click.argument("message", required=False, type=click.Path(allow_dash=True, readable=False))
@click.option("--exact", is_flag=True, help="Leave out near-duplicates.")
@click.option("--any-sender", is_flag=True, help="Also move near-duplicates that another domain really sent.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", "-n", is_flag=True, help="Only list the deliveries.")
@click.option("--undo", "undone", metavar="RECALL", type=int, help="Move back what this recall moved.")
@click.option("--list", "listing", is_flag=True, help="List the recalls of the last 30 days.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON. It moves mail only with --yes.")
@click.pass_obj
def recall(
    settings: Settings,
    message: str | None,
    exact: bool,
    any_sender: bool,
    yes: bool,
    dry_run: bool,
    undone: int | None,
    listing: bool,
    as_json: bool,
) -> None:
    """List every delivery of a spam and of its near-duplicates, then move them to Junk and teach it.

    MESSAGE is an id from `history`, a queue id, a file that holds the message, or - for standard input.
    It asks before it moves anything. It never deletes mail, and it can be undone.
    """
    if (message is not None) + (undone is not None) + listing != 1:
        raise click.UsageError("give one of MESSAGE, --undo and --list")
    if dry_run and undone is not None:
        raise click.UsageError("--undo has no dry run: --list shows how many messages it would move")
    with Database.open(settings, create=False) as database:
        if message is not None:
            target = message if is_id(message) else only_message(message, printable(message))
            listed = plan(settings, target, exact=exact, any_sender=any_sender)
            _recall(
                database, listed, yes and not dry_run, not (dry_run or as_json or message == "-"), as_json
            )
        elif undone is not None:
            result = undo(database, undone)
            forgot = " The lesson is forgotten." * result.taught
            _finish(
                result, {} if as_json else None, f"Moved {counted(result.moved, 'message')} back.{forgot}"
            )
        else:
            _list(database, as_json)


def _recall(database: Database, listed: Plan, yes: bool, may_ask: bool, as_json: bool) -> None:
    rows = [one._asdict() for one in listed.deliveries]
    for row in rows:
        row["move"] = bool(row.pop("copy"))
    data: dict[str, object] = {"deliveries": rows}
    if not as_json:
        print_lines(_lines(listed))
    question = f"Move {counted(len(listed.copies), 'message')} to Junk, and teach the message as spam?"
    if not (listed.deliveries and (yes or (may_ask and confirmed(question)))):
        if as_json:
            print_json(data | {"problems": list(map(str, listed.problems))})
        else:
            click.echo("Nothing was changed." + " Give --yes to go ahead." * bool(listed.deliveries))
        sys.exit(1 if listed.problems or not listed.deliveries or may_ask else 0)
    result = carry_out(database, listed)
    taught = (
        "It was taught as spam." if result.taught else "No mailbox holds the message, so it was not taught."
    )
    text = f"Moved {counted(result.moved, 'message')} to Junk. {taught}\n"
    text += f"To undo this: {COMMAND} recall --undo {result.id}"
    _finish(result._replace(problems=listed.problems + result.problems), data if as_json else None, text)


def _lines(listed: Plan) -> Iterator[str]:
    found = listed.deliveries
    if found:
        heading = "USER", "FOLDER", "READ", "ACTION", "COPY", "ARRIVED", "FROM", "SUBJECT"
        yield from (*table([heading, *map(_row, found)]), "")
    read, near = sum(bool(one.read) for one in found), sum(not one.exact for one in found)
    counts = f"{counted(near, 'near-duplicate')}, {read:,} read, {len(listed.copies):,} to move"
    yield f"{counted(len(found), 'delivery', 'deliveries')}: {counts}."
    if senders := sorted({one.sender for one in found if one.other_sender}):
        yield f"The mail from {', '.join(senders)} stays. It is authenticated, so it may be the real mail."
        yield "If it is spam too, give --any-sender."
    if any(one.folder is None for one in listed.deliveries):
        yield "Where no copy was found, the mail was deleted, or the address is an alias or is not watched."
    yield from (f"Not searched: {problem}" for problem in listed.problems)


def _row(one: DeliveredCopy) -> tuple[str, ...]:
    read = "answered" if one.answered else {True: "yes", False: "no", None: "unknown"}[one.read]
    arrived = f"{one.time.astimezone():%Y-%m-%d %H:%M}"
    action, copy = "move" if one.copy else "leave", "exact" if one.exact else "near"
    return one.user, one.folder or "(not found)", read, action, copy, arrived, one.sender, one.subject[:60]


def _finish(result: Result, data: dict[str, object] | None, text: str) -> None:
    problems = list(map(str, result.problems))
    if data is not None:
        print_json(data | result._asdict() | {"problems": problems})
    else:
        click.echo(text)
        if result.left:
            click.echo(f"Not moved: {result.left:,}. A user had moved the mail, or the account failed.")
        for problem in problems:
            click.echo(f"Failed: {printable(problem)}", err=True)
    sys.exit(bool(problems))


def _list(database: Database, as_json: bool) -> None:
    recalls = past_recalls(database)
    if as_json:
        print_json([one._asdict() | {"digest": one.digest.hex()} for one in recalls])
        return
    rows = [("RECALL", "TIME", "MOVED", "STATE")]
    for one in recalls:
        state = ("undone" if one.undone else "done") + ", automatic" * one.automatic
        rows.append((str(one.id), f"{one.made.astimezone():%Y-%m-%d %H:%M}", f"{one.messages:,}", state))
    print_lines(table(rows) if recalls else ["No mail has been recalled in the last 30 days."])
