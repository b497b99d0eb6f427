"""What each user did with a message. It expires with the records."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select

from spamd.mail.addresses import mailbox, of_account
from spamd.store.history import counts, search
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.history.tables import NAMES_SENDER, actions
from spamd.store.vote_batch import batches


class Act(StrEnum):
    #: These two say where it turned up in the user's account.
    DELIVERED = "delivered"
    JUNKED = "junked"
    READ = "read"
    ANSWERED = "answered"
    REPORTED = "reported"
    RESCUED = "rescued"
    DELETED = "deleted"
    RECALLED = "recalled"
    #: A recall was undone.
    RESTORED = "restored"


CORRECTIONS = (Act.REPORTED, Act.RESCUED)


class UserAction(NamedTuple):
    digest: bytes
    #: The name of the account.
    user: str
    act: Act
    time: datetime


def note(history: History, done: Iterable[UserAction]) -> None:
    """A repeat only moves the time. Reports and rescues are counted, even while the history is off."""
    latest = {one[:3]: one for one in sorted(done, key=lambda one: one.time)}
    if not latest:
        return
    records = search.by_digests(history, {one.digest for one in latest.values() if one.act in CORRECTIONS})
    with history.write() as connection:
        known = {one[:3] for one in of_messages(history, {digest for digest, *_ in latest})}
        counted, rows = Counter[counts.Key](), []
        for key, one in latest.items():
            record = _delivery_to(one.user, records.get(one.digest, [])) if one.act in CORRECTIONS else None
            if one.act in CORRECTIONS and key not in known:
                counted.update(_keys(one, record, history.settings.site.domains))
            if key in known:
                connection.execute(delete(actions).filter_by(digest=one.digest, user=one.user, act=one.act))
            sender, domain = (record.sender, _domain(one.user, record)) if record else ("", "")
            # PostgreSQL takes no NUL in text.
            rows.append(
                {**one._asdict(), "sender": sender.replace("\0", ""), "domain": domain.replace("\0", "")}
            )
        counts.add(connection, counted)
        if history.settings.history.enabled:
            connection.execute(insert(actions), rows)


def of_messages(history: History, digests: Collection[bytes]) -> list[UserAction]:
    """Oldest first."""
    with history.read() as connection:
        found = [
            UserAction(row.digest, row.user, Act(row.act), row.time)
            for some in batches(list(digests))
            for row in connection.execute(select(actions).where(actions.c.digest.in_(some)))
        ]
    return sorted(found, key=lambda one: (one.time, list(Act).index(one.act)))


def most_corrected(
    history: History, act: Act, since: datetime, until: datetime, limit: int, domain: str = counts.SITE
) -> list[tuple[str, int]]:
    """The senders whose mail was most often reported, or rescued, each with its count."""
    columns = actions.c
    query = select(columns.sender, func.count()).group_by(columns.sender)
    query = query.where(columns.act == act, columns.time >= since, columns.time < until, NAMES_SENDER)
    if domain:
        query = query.where(columns.domain == domain)
    with history.read() as connection:
        rows = connection.execute(query.order_by(func.count().desc(), columns.sender).limit(limit))
        return [(sender, count) for sender, count in rows]


def expire(history: History, cutoff: datetime) -> None:
    """The table has no index by time, so it is searched with no lock held."""
    key = actions.c.digest
    with history.read() as connection:
        stale = connection.scalars(select(key).where(actions.c.time < cutoff).distinct()).all()
    for some in batches(stale):
        with history.write() as connection:
            connection.execute(delete(actions).where(key.in_(some), actions.c.time < cutoff))


def _delivery_to(user: str, records: Sequence[Record]) -> Record | None:
    incoming = [record for record in records if not record.outgoing]
    return next(
        (one for one in incoming if of_account(user, one.recipients)), incoming[0] if incoming else None
    )


def _domain(user: str, record: Record | None) -> str:
    """That of the user's address, or else of the one who got the mail: an account may have a bare name."""
    known = [user, *(of_account(user, record.recipients) or record.recipients if record else ())]
    return next(filter(None, (mailbox(address)[1] for address in known)), "")


def _keys(action: UserAction, record: Record | None, own: tuple[str, ...]) -> Iterator[counts.Key]:
    verdict, other = (record.verdict, counts.other_verdict(record)) if record else ("", "")
    for domain in counts.domains_of([f"@{_domain(action.user, record)}"], own):
        yield counts.Key(action.time.astimezone(UTC).date(), domain, action.act, verdict, other=other)
