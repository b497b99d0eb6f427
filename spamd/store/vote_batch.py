"""Applies a batch of votes and withdrawals in memory, then writes the result in a few statements.

A lesson whose label or source changes moves to the end of the ledger, so that trainers learn it at once.
That, or the loss of a lesson, raises the ledger's revision. Use it inside one write transaction.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update

from spamd.labels import SAMPLES, Source
from spamd.store import correspondents, excerpts, schema
from spamd.store.votes import Outcome, StoredVote, Vote, replaces, winner

T = TypeVar("T")

#: Messages in one batch: well within what either database allows in an IN list.
BATCH = 500


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


class VoteBatch:
    def __init__(self, connection: Connection, digests: Collection[bytes], now: datetime) -> None:
        self._connection, self._now = connection, now
        self._lessons = {row["digest"]: row for row in self._rows(schema.lessons, digests)}
        self._forgotten = {row["digest"] for row in self._rows(schema.tombstones, digests)}
        self._stored: dict[bytes, dict[str, StoredVote]] = defaultdict(dict)
        for row in self._rows(schema.votes, digests):
            self._stored[row["digest"]][row["teacher"]] = StoredVote(**row)
        self._changed: dict[tuple[bytes, str], StoredVote | None] = {}
        self._newcomers: dict[bytes, Vote] = {}

    def stored(self, digest: bytes, teacher: str) -> StoredVote | None:
        return self._stored[digest].get(teacher)

    def winner(self, digest: bytes) -> StoredVote | None:
        return winner(self._stored[digest].values())

    def cast(self, vote: Vote) -> Outcome:
        if vote.mail.gtube:
            return Outcome.GTUBE
        if vote.source in SAMPLES and vote.digest in self._forgotten:
            return Outcome.FORGOTTEN
        before, earlier = self.winner(vote.digest), self.stored(vote.digest, vote.teacher)
        if not earlier or replaces(vote, earlier):
            stored = StoredVote(vote.digest, vote.teacher, vote.label, vote.source, self._now)
            self._stored[vote.digest][vote.teacher] = self._changed[vote.digest, vote.teacher] = stored
        after = self.winner(vote.digest)
        if not before or not after:
            self._newcomers[vote.digest] = vote
            return Outcome.LEARNED
        if after.label is not vote.label:
            return Outcome.OUTVOTED
        return Outcome.KNOWN if before.label is vote.label else Outcome.RELABELLED

    def withdraw(self, digest: bytes, teacher: str) -> bool:
        """No user can take back the postmaster's vote."""
        stored = self.stored(digest, teacher)
        if not stored or stored.source is Source.POSTMASTER:
            return False
        self.strike(digest, teacher)
        return True

    def strike(self, digest: bytes, teacher: str) -> None:
        del self._stored[digest][teacher]
        self._changed[digest, teacher] = None

    def record(self) -> None:
        if not self._changed:
            return
        self._record_votes()
        self._record_lessons(list(dict.fromkeys(digest for digest, _ in self._changed)))
        self._insert(
            schema.excerpts,
            [
                {
                    "digest": digest,
                    "mail": excerpts.encode(vote.mail),
                    **excerpts.sender_keys(vote.mail.sender),
                }
                for digest, vote in self._newcomers.items()
            ],
        )

    def _record_votes(self) -> None:
        votes = schema.votes
        if keys := [{"d": d, "t": teacher} for d, teacher in self._changed if d in self._lessons]:
            matching = (votes.c.digest == bindparam("d")) & (votes.c.teacher == bindparam("t"))
            self._connection.execute(delete(votes).where(matching), keys)
        self._insert(votes, [stored._asdict() for stored in self._changed.values() if stored])

    def _record_lessons(self, digests: list[bytes]) -> None:
        revision, position = self._connection.execute(
            select(schema.head.c.revision, schema.head.c.position)
        ).one()
        lessons, rows, lost = self._lessons | self._new_lessons(), [], []
        revised = False
        for digest in digests:
            row, stored = lessons[digest], self.winner(digest)
            if not stored:
                lost.append(digest)
                continue
            if (row.get("label"), row.get("source")) != (stored.label, stored.source):
                revised |= digest in self._lessons
                position += 1
                row = row | {"position": position}
            rows.append(row | stored._asdict())
        self._connection.execute(delete(schema.lessons).where(schema.lessons.c.digest.in_(digests)))
        self._connection.execute(delete(schema.excerpts).where(schema.excerpts.c.digest.in_(lost)))
        self._insert(schema.lessons, rows)
        revision += revised or bool(lost)
        self._connection.execute(update(schema.head).values(revision=revision, position=position))

    def _new_lessons(self) -> dict[bytes, dict[str, Any]]:
        votes = self._newcomers.values()
        since = correspondents.first_written(self._connection, {vote.mail.sender for vote in votes})
        lessons = {}
        for vote in votes:
            arrived, sender = vote.arrived or self._now, vote.mail.sender
            known = sender in since and since[sender].timestamp() <= arrived.timestamp()
            lessons[vote.digest] = {"arrived": arrived, "known_sender": known, "score": None}
        return lessons

    def _rows(self, table: Table, digests: Collection[bytes]) -> list[dict[str, Any]]:
        return [
            row._asdict()
            for row in self._connection.execute(select(table).where(table.c.digest.in_(digests)))
        ]

    def _insert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._connection.execute(insert(table), rows)
