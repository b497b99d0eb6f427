"""Finds records: by what the help desk knows of a message, by id, by digest, and by likeness."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice

import numpy as np
from sqlalchemy import Connection, func, select

from spamd.config.section import ip_of
from spamd.config.typed import unwrapped
from spamd.labels import Verdict
from spamd.mail.marks import without_tags
from spamd.mail.signature import is_near_duplicate
from spamd.store.history import blocks, index, tables, terms
from spamd.store.history.database import History
from spamd.store.history.index import Ids, Part
from spamd.store.history.record import Record

_PAGE = 1000
_LARGEST_ID = 2**62


@dataclass(frozen=True)
class Search:
    """A record is found if it meets every condition that is given. Case does not matter."""

    #: These two are each an address, a domain with its subdomains, or a piece of an address with no dot.
    #: The sender is that of From or of the envelope, and may also be the client's IP address.
    sender: str | None = None
    recipient: str | None = None
    #: Any piece of it. Tags such as [SPAM] are in no record, and are ignored.
    subject: str | None = None
    verdict: Verdict | None = None
    since: datetime | None = None
    until: datetime | None = None
    #: A queue id or a Message-ID.
    name: str | None = None
    #: Only outgoing mail.
    outgoing: bool = False
    #: Only mail on which another filter disagreed with us.
    disputed: bool = False


@dataclass(frozen=True)
class _Condition:
    candidates: Callable[[Connection, range], Ids]
    holds: Callable[[Record], bool]


def search(history: History, wanted: Search, limit: int, before: int | None = None) -> list[Record]:
    """Newest first. For the next page, give the id of the last record as `before`."""
    with history.read() as connection:
        found = _matching(connection, list(_conditions(wanted)), wanted.since, wanted.until, before)
        return list(islice(found, limit))


def every(history: History, wanted: Search) -> Iterator[Record]:
    """Newest first, with no transaction open between pages."""
    page = search(history, wanted, _PAGE)
    while page:
        yield from page
        page = search(history, wanted, _PAGE, page[-1].id) if len(page) == _PAGE else []


def by_id(history: History, record_id: int) -> Record | None:
    with history.read() as connection:
        return next(blocks.fetch(connection, [record_id] if 0 < record_id < _LARGEST_ID else []), None)


def by_digests(history: History, digests: Collection[bytes]) -> dict[bytes, list[Record]]:
    """Each delivery of these messages, newest first. A digest with no record is left out."""
    found: dict[bytes, list[Record]] = {}
    if digests:
        with history.read() as connection:
            for record in _matching(connection, [_with_terms(*map(terms.of_digest, digests))]):
                found.setdefault(record.digest, []).append(record)
    return found


def alike(
    history: History, digest: bytes, signature: bytes, since: datetime | None = None, limit: int | None = None
) -> list[Record]:
    """The incoming deliveries of a message and of its near-duplicates, newest first."""
    same = _with_terms(terms.of_digest(digest))
    condition = _Condition(
        lambda at, ids: np.union1d(same.candidates(at, ids), index.with_signature(at, ids, signature)),
        lambda one: (
            not one.outgoing and (one.digest == digest or is_near_duplicate(one.signature, signature))
        ),
    )
    with history.read() as connection:
        return list(islice(_matching(connection, [condition], since), limit))


def oldest(history: History) -> datetime | None:
    """When the history begins, if it holds anything."""
    first = select(tables.blocks.c.oldest).order_by(tables.blocks.c.newest).limit(1)
    with history.read() as connection:
        time: datetime | None = connection.scalar(first)
    return time


def _conditions(wanted: Search) -> Iterator[_Condition]:
    """Those that are quickest to look up come first."""
    if wanted.name:
        yield _with_terms(terms.of_name(wanted.name))
    if wanted.sender:
        yield _with_party("from", Part.SENDERS, wanted.sender)
    if wanted.recipient:
        yield _with_party("to", Part.RECIPIENTS, wanted.recipient)
    if wanted.disputed:
        yield _with_terms(terms.DISPUTED)
    if wanted.outgoing:
        yield _with_terms(terms.OUTGOING)
    if wanted.verdict:
        yield _with_terms(terms.of_verdict(wanted.verdict))
    if wanted.subject and wanted.subject.strip():
        yield _with_text(Part.SUBJECTS, without_tags(wanted.subject) or wanted.subject)


def _with_party(side: str, part: Part, typed: str) -> _Condition:
    party = unwrapped(typed).strip("*")
    if client := ip_of(party.strip("[]")):
        return _with_terms(terms.of_client(str(client)))
    _, at, domain = party.rpartition("@")
    if "." not in domain.strip("."):
        return _with_text(part, party)
    # `anna.berg` may be a domain, or what stands before an @.
    return _with_terms(
        *(terms.of_party(side, one) for one in ([party] if at else [f"@{party.lstrip('.')}", party]))
    )


def _with_terms(*wanted: str) -> _Condition:
    any_of = set(wanted)
    return _Condition(
        partial(index.with_terms, wanted=list(wanted)),
        lambda one: not any_of.isdisjoint(terms.of_record(one)),
    )


def _with_text(part: Part, text: str) -> _Condition:
    return _Condition(partial(index.with_text, part=part, text=text), lambda _: True)


def _matching(
    connection: Connection,
    conditions: list[_Condition],
    since: datetime | None = None,
    until: datetime | None = None,
    before: int | None = None,
) -> Iterator[Record]:
    low, high = _id_range(connection, since, until)
    ids = _candidates(connection, conditions, low, high if before is None else min(high, before - 1))
    for record in blocks.fetch(connection, ids):
        in_time = (not since or record.time >= since) and (not until or record.time < until)
        if in_time and all(condition.holds(record) for condition in conditions):
            yield record


def _id_range(connection: Connection, since: datetime | None, until: datetime | None) -> tuple[int, int]:
    """Records are written nearly in order of time, but not quite, so every block's times are looked at."""
    columns = tables.blocks.c
    if not (since or until):
        return connection.scalar(select(func.min(columns.start))) or 0, blocks.last_id(connection)
    query = select(func.min(columns.start), func.max(columns.start))
    query = query.where(
        *[columns.newest >= since] if since else [], *[columns.oldest < until] if until else []
    )
    low, high = connection.execute(query).one()
    return (0, -1) if low is None else (low, high + blocks.SIZE - 1)


def _candidates(connection: Connection, conditions: list[_Condition], low: int, high: int) -> Iterable[int]:
    for window in index.windows(low, high):
        ids = None
        for condition in conditions:
            found = condition.candidates(connection, window)
            ids = found if ids is None else np.intersect1d(ids, found, assume_unique=True)
            if not len(ids):
                break
        yield from reversed(window if ids is None else ids.tolist())
