"""Whether the filter is ready, what it has done, and what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from spamd.admin import review
from spamd.command import COMMAND
from spamd.config.feedback import Policy
from spamd.imap import problems
from spamd.labels import Label, Source, Verdict
from spamd.learning.trainer import daemon_is_running, scoring_fault
from spamd.model.readiness import shortfall
from spamd.store import outgoing, tallies
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from spamd.store.watching import AccountState, State, account_states


@dataclass(frozen=True)
class Week:
    verdicts: dict[Verdict, int]
    corrections: dict[Label, int]


@dataclass(frozen=True)
class Status:
    """What `spamd status --json` prints."""

    ready: bool
    running: bool
    database: str
    policy: Policy
    lessons: dict[Label, int]
    sources: dict[Source, dict[Label, int]]
    last_lesson: datetime | None
    last_week: Week
    accounts: list[AccountState]
    missing: list[str]


def gather(database: Database) -> Status:
    ledger, settings = Ledger(database), database.settings
    week_began = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(6)
    counts, census = ledger.counts(), ledger.census()
    now = Status(
        ready=not (shortfall(ledger.received()) or scoring_fault(settings)),
        running=daemon_is_running(settings),
        database=database.name,
        policy=settings.feedback.policy,
        lessons=counts,
        sources={source: {label: census[label, source] for label in Label} for source in Source},
        last_lesson=ledger.newest(ledger.head().position),
        last_week=Week(tallies.since(database, week_began.date()), ledger.corrections(week_began)),
        accounts=account_states(database),
        missing=[],
    )
    now.missing.extend((*_missing(now, database), *_troubles(now, database)))
    return now


def _missing(now: Status, database: Database) -> Iterator[str]:
    if database.stand_in:
        yield "The database does not exist yet. If it should, check --data and --config."
    if lacking := shortfall(Ledger(database).received()):
        yield f"It needs {lacking}: run `{COMMAND} learn`, or let it sample more IMAP accounts."
    if fault := scoring_fault(database.settings):
        yield f"Mail is not being scored: {fault}."
    if not now.running:
        yield f"No filter is running on this data: start the service, or `{COMMAND} serve`."
    if not (now.accounts or database.settings.imap.accounts) and now.policy is not Policy.NONE:
        yield "No mailbox is watched, so users' moves teach nothing: add [[imap.accounts]] to the config."


def _troubles(now: Status, database: Database) -> Iterator[str]:
    if failing := sum(account.state is State.FAILING for account in now.accounts):
        yield f"{failing} of {len(now.accounts)} accounts cannot be read: `{COMMAND} doctor` gives the fix."
    yield from (f"{problem}." for problem in problems.warnings(database))
    if held := sum(account.held_back for account in now.accounts):
        yield f"{held} moves were over `feedback.daily_limit`. If right, teach them with `{COMMAND} learn`."
    if batches := review.batches(database):
        moves = sum(batch.messages for batch in batches)
        yield f"{moves:,} of users' moves are held, and teach nothing yet: see `{COMMAND} review`."
    for login, sign in outgoing.abusers(database, datetime.now(UTC)).items():
        what = "mostly spam" if sign is outgoing.Abuse.SPAM else "far more mail than usual"
        yield f"The login {login} has sent {what} in the last hour. If it was hijacked, change its password."
    if unscored := now.last_week.verdicts[Verdict.UNSCORED]:
        yield f"{unscored} messages passed unscored this week: the log's `failure` events say why."
