"""`spamd history`: find a message, and see what became of it."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import click

from spamd.admin.history import COLUMNS, described, reach
from spamd.admin.spreadsheet import csv_lines
from spamd.admin.times import parse_time
from spamd.cli.json_output import print_json_array
from spamd.cli.terminal import minute, printable, score
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Verdict
from spamd.store.history.database import History
from spamd.store.history.search import Search, every

EXAMPLES = f"""\b
Examples:
  {COMMAND} history --from supplier.example --since 2d
  {COMMAND} history --to alice@example.org --verdict spam
  {COMMAND} history --subject invoice --since "2026-11-02 09:00" --until "2026-11-02 11:00" --json
"""
SHOWN = 50

_row = "{:>8}  {:16}  {:9}  {:>5}  {:32.32}  {:26.26}  {:.60}\n".format


@click.command(epilog=EXAMPLES)
@click.option("--from", "sender", metavar="WHO", help="An address, a part of one, a domain or an IP address.")
@click.option("--to", "recipient", metavar="WHO", help="An address, a part of one, or a domain.")
@click.option("--subject", metavar="TEXT", help="Any part of the subject.")
@click.option("--verdict", type=click.Choice(Verdict, case_sensitive=False), help="The verdict that it got.")
@click.option("--since", type=parse_time, metavar="TIME", help="A local date or time, or an age such as 7d.")
@click.option("--until", type=parse_time, metavar="TIME", help="It came before this. A date means its start.")
@click.option("--queue-id", "--message-id", "name", metavar="ID", help="The MTA's queue id, or a Message-ID.")
@click.option("--outgoing", is_flag=True, help="Only mail that the site sent.")
@click.option("--disputed", is_flag=True, help="Only mail on which another filter disagreed.")
@click.option(
    "--limit",
    type=click.IntRange(0, sys.maxsize),
    metavar="N",
    help=f"Show at most this many; 0 is all. Default: {SHOWN} in a table, and all in JSON and CSV.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.pass_obj
def history(settings: Settings, /, limit: int | None, as_json: bool, as_csv: bool, **wanted: Any) -> None:
    """List the messages that the filter has seen, newest first. `explain ID` shows one in full."""
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if wanted["since"] and wanted["until"] and wanted["since"] >= wanted["until"]:
        raise click.UsageError(
            "--since must be earlier than --until. A date alone means the start of that day"
        )
    limit = SHOWN if limit is None and not (as_json or as_csv) else limit
    with History.open(settings, create=False) as store:
        records = every(store, Search(**wanted))
        found = described(store, islice(records, limit or None))
        if as_json:
            print_json_array(found)
        elif as_csv:
            sys.stdout.writelines(
                csv_lines(chain([COLUMNS], ([one[key] for key in COLUMNS] for one in found)))
            )
        elif first := next(found, None):
            sys.stdout.writelines(_table(chain([first], found)))
        else:
            click.echo(f"No message matches. {reach(store)}")
        sys.stdout.flush()
        if next(records, None):
            click.echo(
                f"There are more than these newest {limit}. Narrow the search, or give --limit 0 for all.",
                err=True,
            )


def _table(found: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield _row("ID", "TIME", "VERDICT", "SCORE", "FROM", "TO", "SUBJECT")
    for one in found:
        verdict = "sent" if one["outgoing"] else "rejected" if one["action"] == "reject" else one["verdict"]
        to = f"{one['to'][0][:21]} +{len(one['to']) - 1}" if one["to"][1:] else "".join(one["to"])
        about = map(printable, (one["from"] or one["mail_from"], to, one["subject"]))
        yield _row(one["id"], minute(one["time"]), verdict, score(one["score"]), *about)
