"""Chooses votes by message, user, label, source and time, to list their lessons or to forget them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true

from spamd.labels import Label, Source
from spamd.store import opinions, preferences
from spamd.store.ledger import Ledger, Lesson
from spamd.store.schema import excerpts, lessons, tombstones, votes
from spamd.store.vote_batch import BATCH, VoteBatch, batches
from spamd.store.votes import StoredVote


@dataclass(frozen=True)
class Selection:
    """A vote is chosen if it meets every condition that is given."""

    digests: frozenset[bytes] | None = None
    user: str | None = None
    label: Label | None = None
    source: Source | None = None
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.user is not None:
            yield func.lower(votes.c.teacher) == self.user.strip().lower()
        for column, wanted in (("label", self.label), ("source", self.source)):
            if wanted:
                yield votes.c[column] == wanted
                # With no user named, people mean what was learned, and not the votes that lost.
                yield lessons.c[column] == wanted if self.user is None else true()
        if self.since:
            yield votes.c.taught >= self.since
        if self.until:
            yield votes.c.taught < self.until


class Forgotten(NamedTuple):
    erased: int
    #: Lessons that stay, on votes that were not chosen.
    kept: int


def chosen(ledger: Ledger, selection: Selection) -> list[StoredVote]:
    """In the ledger's order."""
    query = select(votes).join(lessons, lessons.c.digest == votes.c.digest).where(*selection.conditions())
    if selection.digests is not None and len(selection.digests) <= BATCH:
        query = query.where(votes.c.digest.in_(selection.digests))
    with ledger.database.read() as connection:
        chosen_votes = (StoredVote(*row) for row in connection.execute(query.order_by(lessons.c.position)))
        return [one for one in chosen_votes if selection.digests is None or one.digest in selection.digests]


def teachers(ledger: Ledger) -> list[str]:
    with ledger.database.read() as connection:
        return sorted(connection.scalars(select(votes.c.teacher).distinct()))


def votes_of(connection: Connection, user: str, digests: Sequence[bytes]) -> dict[bytes, StoredVote]:
    theirs = select(votes).where(votes.c.teacher == user)
    queries = (theirs.where(votes.c.digest.in_(some)) for some in batches(digests))
    return {row.digest: StoredVote(*row) for query in queries for row in connection.execute(query)}


def teachers_by_sender(
    connection: Connection, key: str, hashes: Collection[int], but: Collection[bytes]
) -> defaultdict[tuple[int, Label], list[str]]:
    """Who taught each lesson of these senders or domains, as `excerpts.sender_keys` names them."""
    column, found = excerpts.c[key], defaultdict[tuple[int, Label], list[str]](list)
    query = select(column, lessons.c.label, lessons.c.teacher, lessons.c.digest)
    query = query.join(lessons, lessons.c.digest == excerpts.c.digest).where(lessons.c.source != Source.SENT)
    for some in batches(list(hashes)):
        for hashed, label, teacher, digest in connection.execute(query.where(column.in_(some))):
            if digest not in but:
                found[hashed, label].append(teacher)
    return found


def digests_starting(ledger: Ledger, prefix: bytes) -> list[bytes]:
    query = select(lessons.c.digest).where(lessons.c.digest.between(prefix, prefix + b"\xff" * 32))
    with ledger.database.read() as connection:
        return list(connection.scalars(query))


def lessons_of(
    ledger: Ledger, chosen_votes: Sequence[StoredVote]
) -> Iterator[tuple[Lesson, list[StoredVote]]]:
    """Each of their lessons, with all the votes on it."""
    for digests in batches(list(dict.fromkeys(vote.digest for vote in chosen_votes))):
        cast = defaultdict(list)
        with ledger.database.read() as connection:
            page = ledger.page(0, len(digests), lessons.c.digest.in_(digests))
            for row in connection.execute(
                select(votes).where(votes.c.digest.in_(digests)).order_by("taught")
            ):
                cast[row.digest].append(StoredVote(*row))
        yield from ((lesson, cast[lesson.digest]) for lesson in page)


def forget(ledger: Ledger, chosen_votes: Sequence[StoredVote], *, preview: bool = False) -> Forgotten:
    """Strike these votes, unless they have changed since they were chosen.

    A lesson with no vote left is deleted. No sample teaches these messages again.
    """
    by_message = defaultdict(list)
    for vote in chosen_votes:
        by_message[vote.digest].append(vote)
    stays, now = Counter[bool](), datetime.now(UTC)
    with ledger.database.read() if preview else ledger.database.write() as connection:
        for digests in batches(list(by_message)):
            changes = VoteBatch(connection, digests, now)
            for digest in digests:
                for vote in by_message[digest]:
                    if changes.stored(digest, vote.teacher) == vote:
                        changes.strike(digest, vote.teacher)
                stays[bool(changes.winner(digest))] += 1
            if not preview:
                changes.record()
                _bury(connection, digests, now)
                moves = [(vote.teacher, digest) for digest in digests for vote in by_message[digest]]
                opinions.drop(connection, moves)
                preferences.forget(connection, moves)
    return Forgotten(erased=stays[False], kept=stays[True])


def _bury(connection: Connection, digests: Sequence[bytes], now: datetime) -> None:
    connection.execute(delete(tombstones).where(tombstones.c.digest.in_(digests)))
    connection.execute(insert(tombstones), [{"digest": digest, "forgotten": now} for digest in digests])
