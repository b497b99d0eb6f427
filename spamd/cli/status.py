"""`spamd status`: one page that says whether the filter is ready, what it has done, and what is missing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime

import click

from spamd.admin.status import Status, gather
from spamd.cli.json_output import print_json
from spamd.cli.terminal import print_lines
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Label, Verdict
from spamd.store.database import Database
from spamd.store.watching import AccountState, State

EXAMPLES = f"""\b
Examples:
  {COMMAND} status
  {COMMAND} status --all
  {COMMAND} status --json | jq .lessons
"""
ACCOUNTS_SHOWN = 10


@click.command(epilog=EXAMPLES)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--all", "everyone", is_flag=True, help=f"Show every account, not just {ACCOUNTS_SHOWN}.")
@click.pass_obj
def status(settings: Settings, as_json: bool, everyone: bool) -> None:
    """Show whether it is ready, what it has learned and done, and what is still missing."""
    with Database.open(settings, create=False) as database, database.read():
        now = gather(database)
    if as_json:
        accounts = {"accounts": [account._asdict() for account in now.accounts]}
        print_json(asdict(now) | accounts)
    else:
        print_lines(_page(now, None if everyone else ACCOUNTS_SHOWN))


def _page(now: Status, accounts_shown: int | None) -> Iterator[str]:
    week = now.last_week
    reports, rescues = week.corrections[Label.SPAM], week.corrections[Label.HAM]
    yield _line("Model", "ready" if now.ready else "not ready: see what to do below")
    yield _line("Filter", "running" if now.running else "not running")
    yield _line("Database", now.database)
    yield _line("Feedback", now.policy)
    yield ""
    yield f"{'Lessons':12}{'spam':>8}{'ham':>8}"
    for name, counts in (*now.sources.items(), ("all", now.lessons)):
        if name == "all" or any(counts.values()):
            yield f"  {name:10}{counts[Label.SPAM]:8,}{counts[Label.HAM]:8,}"
    yield _line("  newest", _ago(now.last_lesson))
    yield ""
    yield "Last 7 days"
    yield _line("  verdicts", _listed(week.verdicts) or "none")
    yield _line(
        "  by users", f"{reports:,} reported as spam, {rescues:,} rescued (only those that were learned)"
    )
    if now.accounts:
        yield ""
        yield from _accounts(now.accounts, accounts_shown)
    if now.missing:
        yield ""
        yield "To do"
        yield from (f"  - {sentence}" for sentence in now.missing)


def _accounts(accounts: list[AccountState], shown: int | None) -> Iterator[str]:
    """Those that need a look come first."""
    yield _line("Accounts", _listed(Counter(account.state for account in accounts)))
    ranked = sorted(accounts, key=lambda one: (not one.error, one.state is State.WATCHING, -one.held_back))
    first = {f"{account.name} on {account.server}": account for account in ranked[:shown]}
    told: set[str | None] = set()
    width = max(map(len, first))
    for name, account in first.items():
        notes = (
            f"last pass {_ago(account.last_pass)}",
            _listed({"held back": account.held_back}),
            "" if account.error in told else account.error,
        )
        told.add(account.error)  # One that many accounts share is shown once.
        yield f"  {name:{width}}  {account.state:8}  {'; '.join(filter(None, notes))}"
    if rest := len(accounts) - len(first):
        yield f"  and {rest:,} more: see --all"


def _line(title: str, text: str) -> str:
    return f"{title:12}{text}"


def _listed(counts: Mapping[Verdict, int] | Mapping[State, int] | Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _ago(when: datetime | None) -> str:
    if not when:
        return "never"
    seconds = max(0, (datetime.now(UTC) - when).total_seconds())
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
