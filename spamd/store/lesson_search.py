"""Pages through the lessons of a selection, newest first."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, func, select

from spamd.labels import Label, Source
from spamd.store.ledger import PAGE, Ledger, Lesson
from spamd.store.schema import excerpts, lessons, votes
from spamd.store.selection import Selection


def count(ledger: Ledger, selection: Selection) -> int:
    with ledger.database.read() as connection:
        query = select(func.count()).select_from(lessons).where(*_conditions(selection))
        return connection.execute(query).scalar_one()


def newest(ledger: Ledger, selection: Selection, before: int | None = None) -> Iterator[Lesson]:
    """Those before a position. No transaction stays open between pages."""
    query = select(lessons, excerpts.c.mail).join(excerpts, excerpts.c.digest == lessons.c.digest)
    query = query.where(*_conditions(selection)).order_by(lessons.c.position.desc()).limit(PAGE)
    while True:
        with ledger.database.read() as connection:
            rows = connection.execute(query if before is None else query.where(lessons.c.position < before))
            page = [Lesson(*row) for row in rows]
        yield from page
        if len(page) < PAGE:
            return
        before = page[-1].position


def _conditions(selection: Selection) -> Iterator[ColumnElement[bool]]:
    if selection.digests is not None:
        yield lessons.c.digest.in_(selection.digests)
    if conditions := list(selection.conditions()):
        yield select(votes).where(votes.c.digest == lessons.c.digest, *conditions).correlate(lessons).exists()


def labels(ledger: Ledger) -> list[tuple[bytes, Label, Source]]:
    with ledger.database.read() as connection:
        rows = connection.execute(select(lessons.c.digest, lessons.c.label, lessons.c.source))
        return [(digest, label, source) for digest, label, source in rows]
