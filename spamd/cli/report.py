"""`spamd report`: count the mail, the verdicts and the corrections of a period."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

import click

from spamd.admin.report import Comparison, Report, Totals, gather, rows
from spamd.admin.spreadsheet import csv_lines
from spamd.admin.times import parse_day
from spamd.admin.wording import counted
from spamd.cli.json_output import print_json
from spamd.cli.terminal import print_lines
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Verdict
from spamd.store.database import Database
from spamd.store.history.database import History

EXAMPLES = f"""\b
Examples:
  {COMMAND} report
  {COMMAND} report --since 2026-11-01 --until 2026-11-30 --csv > november.csv
  {COMMAND} report --since 90d --domain example.org --json
"""
DAYS = 30


@click.command(epilog=EXAMPLES)
@click.option("--since", type=parse_day, metavar="DAY", help="The first day: a date, or an age such as 7d.")
@click.option(
    "--until", type=parse_day, metavar="DAY", help="The last day, which is included. Default: today."
)
@click.option("--domain", metavar="DOMAIN", help="Only the mail of this domain's users.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each day's counts too.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV: a row for the site, and one for each domain.")
@click.pass_obj
def report(
    settings: Settings,
    since: date | None,
    until: date | None,
    domain: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Show volume, verdicts and corrections, for the site and by domain. Days are in UTC.

    Without --since, it covers 30 days.
    """
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    until = until or datetime.now(UTC).date()
    with Database.open(settings, create=False) as database, History.open(settings, create=False) as history:
        found = gather(database, history, since or until - timedelta(DAYS - 1), until, domain)
    if as_json:
        print_json(found)
    elif as_csv:
        click.echo("".join(csv_lines(rows(found))), nl=False)
    else:
        print_lines(_lines(found))


def _lines(found: Report) -> Iterator[str]:
    yield f"Mail of {found.domain or 'the site'} from {found.first_day} to {found.last_day} (UTC)"
    yield ""
    parts = {found.domain: found.total} if found.domain else {"Whole site": found.total} | found.domains
    grid = [
        ["", "Received", *(verdict.title() for verdict in Verdict), "Rejected", "Reported", "Rescued", "Sent"]
    ]
    grid += [[name, *(f"{count:,}" for count in _counts(totals))] for name, totals in parts.items()]
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    for name, *cells in grid:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
    for title, senders in (("reported", found.most_reported), ("rescued", found.most_rescued)):
        if senders:
            yield from ("", f"Senders most {title}")
            yield from (f"  {one.times:6,}  {one.sender}" for one in senders)
    if found.total.other_filter != Comparison():
        yield from _comparison(found.total.other_filter)
    junk, lessons = found.training.from_others_junk, found.training.spam_lessons
    if lessons and (junk or found.total.other_filter != Comparison()):
        yield ""
        yield (
            f"{junk:,} of the {lessons:,} spam lessons ({junk / lessons:.0%}) "
            "were found in Junk, where another filter or a rule had put them."
        )


def _counts(totals: Totals) -> tuple[int, ...]:
    return (
        totals.received,
        *totals.verdicts.values(),
        totals.rejected,
        totals.reported,
        totals.rescued,
        totals.sent,
    )


def _comparison(other: Comparison) -> Iterator[str]:
    yield from ("", "Compared with the other filter", f"  Both agreed on {counted(other.agreed, 'message')}.")
    for who, one in (("this filter", other.spam_only_to_us), ("the other filter", other.spam_only_to_other)):
        yield (
            f"  Only {who} marked {one.messages:,} as spam. Users' moves agreed with this filter "
            f"{counted(one.users_sided_with_us, 'time')}, and with the other "
            f"{counted(one.users_sided_with_other, 'time')}."
        )
    yield f"  `{COMMAND} history --disputed` lists the messages on which they disagreed."
