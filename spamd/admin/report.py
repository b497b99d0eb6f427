"""Sums the daily counts of a period: volume, verdicts, corrections, and how another filter compared."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta

import msgspec

from spamd.config.typed import unwrapped
from spamd.errors import SpamdError
from spamd.labels import Label, Source, Verdict
from spamd.learning import traffic
from spamd.mail.addresses import mailbox
from spamd.store import selection, tallies
from spamd.store.database import Database
from spamd.store.history import actions, counts
from spamd.store.history.actions import Act
from spamd.store.history.counts import Event, Key
from spamd.store.history.database import History
from spamd.store.history.record import disagree
from spamd.store.ledger import Ledger
from spamd.store.selection import Selection

TOP_SENDERS = 10


class Dispute(msgspec.Struct):
    """Messages on which the two filters disagreed one way, and the corrections that users made of them."""

    messages: int = 0
    users_sided_with_us: int = 0
    users_sided_with_other: int = 0


class Comparison(msgspec.Struct):
    agreed: int = 0
    spam_only_to_us: Dispute = msgspec.field(default_factory=Dispute)
    spam_only_to_other: Dispute = msgspec.field(default_factory=Dispute)

    def add(self, key: Key, count: int) -> None:
        ours = key.verdict == Verdict.SPAM
        dispute = self.spam_only_to_us if ours else self.spam_only_to_other
        if not disagree(key.verdict, key.other == Label.SPAM):
            judged = key.verdict not in (Verdict.UNTRAINED, Verdict.UNSCORED)
            self.agreed += count * (judged and key.event == Event.RECEIVED)
        elif key.event == Event.RECEIVED:
            dispute.messages += count
        elif (key.event == Event.REPORTED) == ours:
            dispute.users_sided_with_us += count
        else:
            dispute.users_sided_with_other += count


class Totals(msgspec.Struct):
    received: int = 0
    verdicts: dict[Verdict, int] = msgspec.field(default_factory=lambda: dict.fromkeys(Verdict, 0))
    rejected: int = 0
    sent: int = 0
    reported: int = 0
    rescued: int = 0
    other_filter: Comparison = msgspec.field(default_factory=Comparison)

    def add(self, key: Key, count: int) -> None:
        setattr(self, key.event, getattr(self, key.event) + count)
        if key.event == Event.RECEIVED:
            self.verdicts[Verdict(key.verdict)] += count
        if key.other:
            self.other_filter.add(key, count)


class Sender(msgspec.Struct):
    sender: str
    times: int


class Training(msgspec.Struct):
    """Of the whole site, today."""

    spam_lessons: int
    #: Those that were found in Junk without our mark, so that another filter or a rule put them there.
    from_others_junk: int


class Report(msgspec.Struct):
    first_day: date
    last_day: date
    #: What all but `domains` and `training` are about: one domain, or None for the site.
    domain: str | None
    total: Totals
    days: dict[date, Totals]
    domains: dict[str, Totals]
    #: How many messages scored in each band, from 0 to 1.
    scores: list[int]
    #: These two reach back only as far as the history does.
    most_reported: list[Sender]
    most_rescued: list[Sender]
    training: Training


def gather(
    database: Database, history: History, first: date, last: date, domain: str | None = None
) -> Report:
    """Days are in UTC, and both are included."""
    if first > last:
        raise SpamdError(f"the period begins on {first}, after its end on {last}")
    last = max(first, min(last, datetime.now(UTC).date()))
    scope = mailbox(f"@{unwrapped(domain)}")[1] if domain else counts.SITE
    total, scores = Totals(), [0] * counts.BANDS
    days, domains = defaultdict[date, Totals](Totals), defaultdict[str, Totals](Totals)
    for key, count in _daily(database, history, first, last, scope).items():
        total.add(key, count)
        days[key.day].add(key, count)
        if key.band != counts.NO_BAND:
            scores[key.band] += count
    if scope and not days and (own := database.settings.site.domains) and scope not in own:
        raise SpamdError(f"{scope} is not in `site.domains`, so its mail is not counted by itself")
    for key, count in counts.by_domain(history, first, last).items():
        if scope in (counts.SITE, key.domain):
            domains[key.domain].add(key, count)
    period = datetime.combine(first, time(), UTC), datetime.combine(last + timedelta(1), time(), UTC)
    reported, rescued = (
        [Sender(*row) for row in actions.most_corrected(history, act, *period, TOP_SENDERS, scope)]
        for act in (Act.REPORTED, Act.RESCUED)
    )
    by_day, by_domain = dict(sorted(days.items())), dict(sorted(domains.items()))
    return Report(
        first, last, scope or None, total, by_day, by_domain, scores, reported, rescued, _training(database)
    )


def rows(report: Report) -> list[list[object]]:
    """For a spreadsheet: a heading, the site, and each domain."""
    parts = ({} if report.domain else {"(site)": report.total}) | report.domains
    period = {"first_day": report.first_day, "last_day": report.last_day}
    flat = [{**period, "domain": name, **_flat(totals)} for name, totals in parts.items()]
    return [[*period, "domain", *_flat(report.total)], *(list(row.values()) for row in flat)]


def _flat(totals: Totals) -> dict[str, int]:
    found = msgspec.to_builtins(totals)
    verdicts, other = found.pop("verdicts"), found.pop("other_filter")
    agreed = other.pop("agreed")
    disputes = {f"{way}_{name}": count for way, dispute in other.items() for name, count in dispute.items()}
    return {"received": totals.received, **verdicts, **found, "other_filter_agreed": agreed, **disputes}


def _daily(database: Database, history: History, first: date, last: date, scope: str) -> dict[Key, int]:
    """Days from before the history began, or from a restored backup, have the ledger's plainer counts."""
    found = counts.daily(history, first, last, scope)
    covered = {key.day for key in found if key.event == Event.RECEIVED}
    for day, verdict, messages in tallies.daily(database, first, last) if scope == counts.SITE else ():
        if day not in covered:
            found[Key(day, scope, Event.RECEIVED, verdict)] = messages
    return found


def _training(database: Database) -> Training:
    spam = Ledger(database).counts()[Label.SPAM]
    samples = selection.chosen(Ledger(database), Selection(label=Label.SPAM, source=Source.SAMPLE))
    return Training(spam, len({vote.digest for vote in samples if vote.teacher != traffic.TEACHER}))
