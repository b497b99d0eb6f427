"""Writes records, and removes them: when they expire, and when a person is to be forgotten."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby

from sqlalchemy import Connection, select, update

from spamd.store.history import actions, blocks, counts, index, search, tables
from spamd.store.history.blocks import Block
from spamd.store.history.database import History
from spamd.store.history.index import SPAN
from spamd.store.history.record import Record


def write(history: History, records: Sequence[Record]) -> None:
    """Count a batch, and keep it if the history is on, which gives each record its id. All or nothing."""
    with history.write() as connection:
        counts.add_messages(connection, records, history.settings.site.domains)
        if history.settings.history.enabled and records:
            _append(connection, sorted(records, key=lambda record: record.time))


def expire(history: History, now: datetime | None = None) -> None:
    """Remove what is too old or too much. Call it every few minutes. Each transaction is short."""
    settings, now = history.settings.history, now or datetime.now(UTC)
    cutoff = now - timedelta(settings.keep_days) if settings.enabled else datetime.max.replace(tzinfo=UTC)
    columns = tables.blocks.c
    with history.read() as connection:
        first_kept = blocks.last_id(connection) - settings.max_records + 1
        stale = select(columns.start).where((columns.oldest < cutoff) | (columns.start < first_kept))
        starts = sorted(connection.scalars(stale))
    _rewrite(history, starts, lambda one: one if one.time >= cutoff and one.id >= first_kept else None)
    at_cap = first_kept > 1
    actions.expire(history, max(cutoff, search.oldest(history) or cutoff) if at_cap else cutoff)
    counts.expire(history)


def change(history: History, ids: Iterable[int], edit: Callable[[Record], Record | None]) -> None:
    """Put what `edit` returns in place of each of these records. None removes it."""
    chosen = set(ids)
    starts = sorted(set(map(blocks.start_of, chosen)))
    _rewrite(history, starts, lambda record: edit(record) if record.id in chosen else record)


def _append(connection: Connection, records: Sequence[Record]) -> None:
    first = blocks.last_id(connection) + 1
    for number, record in enumerate(records, first):
        record.id = number
    for span, some in groupby(records, lambda record: record.id - record.id % SPAN):
        changed: dict[int, Block] = {}
        for start, new in groupby(some, lambda record: blocks.start_of(record.id)):
            held = blocks.read(connection, start) if start < first else []
            changed[start] = [*held, *[None] * (first - start - len(held)), *new]
        blocks.write(connection, changed)
        index.write(connection, changed)
        if records[-1].id >= span + SPAN - 1:
            index.merge(connection, span)
    connection.execute(update(tables.head).values(last_id=records[-1].id))


def _rewrite(history: History, starts: Sequence[int], edit: Callable[[Record], Record | None]) -> None:
    """Edit the records of these blocks, and index them afresh."""
    column = tables.blocks.c.start
    for span, some in groupby(starts, lambda start: start - start % SPAN):
        with history.write() as connection:
            changed: dict[int, Block] = {
                start: [one and edit(one) for one in blocks.read(connection, start)] for start in some
            }
            blocks.write(connection, changed)
            if not connection.execute(select(column).where(column.between(span, span + SPAN - 1))).first():
                index.drop(connection, span)
            elif blocks.last_id(connection) >= span + SPAN - 1:
                index.merge(connection, span, changed)
            else:
                for start, block in changed.items():
                    index.write(connection, {start: block})
