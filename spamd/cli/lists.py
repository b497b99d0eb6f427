"""`spamd lists`: show, remove, import and export the allow and block entries."""

from collections.abc import Iterator
from typing import TextIO

import click

from spamd.admin import lists as admin
from spamd.admin.list_entries import as_text, from_text
from spamd.admin.wording import counted
from spamd.cli.entries import for_whom
from spamd.cli.json_output import print_json
from spamd.cli.terminal import print_lines, printable, table
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.store import lists as store
from spamd.store.database import Database
from spamd.store.lists import Entry, Kind

EXAMPLES = f"""\b
Examples:
  {COMMAND} lists
  {COMMAND} lists --for alice@example.org
  {COMMAND} lists remove pushy.example
  {COMMAND} lists export > lists.txt
  {COMMAND} lists import lists.txt
"""


@click.group(invoke_without_command=True, epilog=EXAMPLES)
@for_whom
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def lists(context: click.Context, whom: str | None, as_json: bool) -> None:
    """Show the allow and block entries, those under [exempt] in the config, and users' preferences."""
    if context.invoked_subcommand:
        if whom or as_json:
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    with Database.open(context.obj, create=False) as database:
        found = admin.listing(database, whom)
    if as_json:
        print_json(found)
    else:
        print_lines(_lines(found))


@lists.command()
@click.argument("sender")
@for_whom
@click.pass_obj
def remove(settings: Settings, sender: str, whom: str | None) -> None:
    """Remove an allow or block entry, or with --for a user's preference."""
    with Database.open(settings, create=False) as database:
        entry = admin.remove(database, sender, whom)
    click.echo(printable(f"Removed the {entry.kind} entry of {entry.sender} for {admin.whose(entry)}."))


@lists.command()
@click.pass_obj
def export(settings: Settings) -> None:
    """Print the allow and block entries as text that `import` reads."""
    with Database.open(settings, create=False) as database:
        click.echo("".join(as_text(store.load(database))).encode(), nl=False)  # UTF-8, as `import` reads.


@lists.command("import")
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@click.option(
    "--as", "kind", type=click.Choice(Kind, case_sensitive=False), help="For lines that name only a sender."
)
@click.pass_obj
def import_(settings: Settings, file: TextIO, kind: Kind | None) -> None:
    """Add the entries in FILE, or - for standard input. If one line is wrong, none is added.

    \b
    A line is:
      allow|block SENDER [for=WHOM] [network=NETWORK] [expires=TIME] [reject] [# note]
    """
    try:
        entries = from_text(file.read(), kind)
    except UnicodeDecodeError:
        raise SpamdError("the file is not UTF-8 text: save it as UTF-8") from None
    with Database.open(settings) as database:
        added = admin.add_all(database, entries)
    expired = f" Left out, because they have expired: {len(entries) - added:,}." * (added < len(entries))
    click.echo(f"Imported {counted(added, 'entry', 'entries')}.{expired}")


def _lines(found: admin.Listing) -> Iterator[str]:
    if found.entries:
        yield from table([("ENTRY", "SENDER", "FOR", "EXPIRES", "NOTE"), *map(_row, found.entries)])
    else:
        yield f"There are no entries. Add one with `{COMMAND} allow` or `{COMMAND} block`."
    if found.exempt:
        yield from ("", "Under [exempt] in the config")
        yield from table([_row(entry)[:3] for entry in found.exempt])
    if found.preferences:
        yield from ("", "Users' preferences, from their own moves")
        rows = [
            (one.kind, one.sender, one.user, f"{one.made.astimezone():%Y-%m-%d}") for one in found.preferences
        ]
        yield from table([("ENTRY", "SENDER", "USER", "SINCE"), *rows])


def _row(entry: Entry) -> tuple[str, ...]:
    sender = f"{entry.sender} (also from {', '.join(entry.networks)})" if entry.networks else entry.sender
    expires = f"{entry.expires.astimezone():%Y-%m-%d %H:%M}" if entry.expires else "never"
    return entry.kind + ", reject" * entry.reject, sender, admin.whose(entry), expires, entry.note
