"""Daily counts (UTC) of messages and corrections, for the site and for each of its domains.

They name no person, are kept as long as lessons are, and go on while the history is off.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects import postgresql, sqlite

from spamd.labels import DecidedBy, Label, Verdict
from spamd.mail.addresses import mailbox
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.history.tables import counts

#: Scores are counted in this many bands of equal width.
BANDS = 20
NO_BAND = -1
#: Stands for the whole site in place of a domain. Mail to two domains counts once there, and once in each.
SITE = ""

_RULES = (DecidedBy.GTUBE, DecidedBy.LIST, DecidedBy.PREFERENCE)


class Event(StrEnum):
    RECEIVED = "received"
    #: Such a message is `received` too.
    REJECTED = "rejected"
    SENT = "sent"
    REPORTED = "reported"
    RESCUED = "rescued"


class Key(NamedTuple):
    day: date
    domain: str
    event: str
    #: Ours. Empty for outgoing mail, and for a correction of mail that has no record.
    verdict: str = ""
    band: int = NO_BAND
    #: Another filter's verdict: `spam`, `ham` or empty.
    other: str = ""


def other_verdict(record: Record) -> str:
    return "" if record.other_spam is None else Label.SPAM if record.other_spam else Label.HAM


def domains_of(people: Iterable[str], own: tuple[str, ...]) -> set[str]:
    """The site, and these people's domains. If the site has named its own, no other gets a count."""
    return {SITE, *[_counted_domain(address, own) for address in people]}


def add_messages(connection: Connection, records: Iterable[Record], own: tuple[str, ...]) -> None:
    add(connection, Counter(key for record in records for key in _keys(record, own)))


def add(connection: Connection, counted: Counter[Key]) -> None:
    if counted:
        new = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(counts)
        total = {"messages": counts.c.messages + new.excluded.messages}
        rows = [{**key._asdict(), "messages": messages} for key, messages in counted.items()]
        connection.execute(new.on_conflict_do_update(index_elements=Key._fields, set_=total), rows)


def daily(history: History, first: date, last: date, domain: str = SITE) -> dict[Key, int]:
    """Every count of the site, or of one domain, on these days."""
    query = select(counts).where(counts.c.domain == domain, counts.c.day.between(first, last))
    with history.read() as connection:
        return {Key(*row[:-1]): row.messages for row in connection.execute(query)}


def by_domain(history: History, first: date, last: date) -> dict[Key, int]:
    """The counts of each domain, summed over these days and over the bands."""
    groups = counts.c.domain, counts.c.event, counts.c.verdict, counts.c.other
    query = select(*groups, func.sum(counts.c.messages)).group_by(*groups)
    with history.read() as connection:
        rows = connection.execute(query.where(counts.c.domain != SITE, counts.c.day.between(first, last)))
        return {
            Key(first, domain, event, verdict, NO_BAND, other): int(messages)
            for domain, event, verdict, other, messages in rows
        }


def expire(history: History) -> None:
    """Keep the newest days that have counts. It asks no clock, so a wrong one costs nothing."""
    days = select(counts.c.day).distinct().order_by(counts.c.day.desc())
    with history.read() as connection:
        too_old = connection.scalar(days.offset(history.settings.store.keep_days + 1).limit(1))
    if too_old:
        with history.write() as connection:
            connection.execute(delete(counts).where(counts.c.day <= too_old))


@lru_cache(maxsize=8192)
def _counted_domain(address: str, own: tuple[str, ...]) -> str:
    domain = mailbox(address)[1]
    counted = domain in own if own else domain.isprintable()
    return domain if counted else SITE


def _keys(record: Record, own: tuple[str, ...]) -> Iterator[Key]:
    day = record.time.astimezone(UTC).date()
    if record.outgoing:
        yield from (Key(day, domain, Event.SENT) for domain in domains_of([record.sender], own))
        return
    scored = record.verdict in (Verdict.SPAM, Verdict.UNSURE, Verdict.HAM) and record.decided_by not in _RULES
    band = min(int(record.score * BANDS), BANDS - 1) if scored and record.score is not None else NO_BAND
    for domain in domains_of(record.recipients, own):
        yield Key(day, domain, Event.RECEIVED, record.verdict, band, other_verdict(record))
        if record.action == "reject":
            yield Key(day, domain, Event.REJECTED)
