"""Finds the ids of records by their terms, by a piece of text, and by their signature.

An index of the database's own would write a page for each term of each record, which costs more than to
score the message. So ours is written a block at a time, in parts: the hashes of the terms, the signatures,
and each kind of text. When a span of blocks is complete, its rows are merged into one for each part, and
its terms are spread over shards by their hash. A search then reads one small row for each span.

What it finds are candidates, newest first: hashes can collide.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, insert, select

from spamd.mail import signature
from spamd.store.history import blocks, terms
from spamd.store.history.blocks import Block
from spamd.store.history.record import Record
from spamd.store.history.tables import parts
from spamd.store.packing import pack, unpack

#: Records in a span. Longer spans mean fewer rows to read, but more that wait to be merged.
SPAN = 128 * blocks.SIZE
_SHARDS = 256
_SPANS_AT_ONCE = 32

Ids = NDArray[np.int64]
#: A part, the id at which it starts, and its data, not compressed.
_Row = tuple[int, int, bytes]


class Part(IntEnum):
    """The numbers below these are the shards."""

    #: For each term of each record, the term's hash and the record's place in its span.
    TERMS = _SHARDS
    #: These have an item for each record, in order. The items of text are lines.
    SIGNATURES = _SHARDS + 1
    SUBJECTS = _SHARDS + 2
    SENDERS = _SHARDS + 3
    RECIPIENTS = _SHARDS + 4


TEXTS: Mapping[Part, Callable[[Record], str]] = {
    Part.SUBJECTS: lambda record: record.subject,
    Part.SENDERS: lambda record: record.sender or record.mail_from,
    Part.RECIPIENTS: lambda record: " ".join(record.recipients),
}
_ENTRY = np.dtype([("hash", "<u4"), ("place", "<u2")])
_WITHIN = parts.c.part.in_(bindparam("parts")) & parts.c.start.between(bindparam("low"), bindparam("high"))
_READ = select(parts).where(_WITHIN)
_DELETE = delete(parts).where(_WITHIN)


def folded(text: str) -> str:
    """Text as it is searched: on one line, and without case."""
    return " ".join(text.casefold().split())


def write(connection: Connection, changed: Mapping[int, Block]) -> None:
    """Index consecutive blocks of a span that is not merged."""
    connection.execute(_DELETE, {"parts": list(Part), "low": min(changed), "high": max(changed)})
    _insert(connection, _index_of(changed))


def merge(connection: Connection, span: int, changed: Mapping[int, Block] = {}) -> None:
    """Make one row of each part of the span that starts at this id, and shard its terms.

    The `changed` blocks are indexed afresh, and leave no trace of what they held.
    """
    rows = connection.execute(_READ, _all_of(span))
    old = [(part, start, _opened(part, data)) for part, start, data in rows]
    new, entries = _index_of(changed), _terms_in(old)
    stale = np.isin(entries["place"] // blocks.SIZE, [start % SPAN // blocks.SIZE for start in changed])
    entries = np.concatenate([entries[~stale], _terms_in(new)])
    shards = (entries["hash"] % _SHARDS).astype(np.uint8)
    pieces = np.split(entries[shards.argsort(kind="stable")], np.bincount(shards).cumsum())
    merged = {shard: piece.tobytes() for shard, piece in enumerate(pieces) if len(piece)}
    items: dict[int, list[bytes]] = {part: [b"\n"] * SPAN for part in TEXTS}
    items[Part.SIGNATURES] = [bytes(signature.SIZE)] * SPAN
    for part, start, data in (*old, *new):
        if part in items:
            some = _items(part, data)
            items[part][start - span : start - span + len(some)] = some
    merged |= {part: b"".join(some) for part, some in items.items()}
    drop(connection, span)
    _insert(connection, ((part, span, data) for part, data in merged.items()))


def drop(connection: Connection, span: int) -> None:
    connection.execute(_DELETE, _all_of(span))


def windows(low: int, high: int) -> Iterator[range]:
    """Cut the ids from `low` to `high` at the starts of spans, newest first, to be searched one by one."""
    top, spans = high + 1, 1
    while top > low:
        bottom = max(low, ((top - 1) // SPAN - spans + 1) * SPAN)
        yield range(bottom, top)
        top, spans = bottom, min(spans * 4, _SPANS_AT_ONCE)


def with_terms(connection: Connection, window: range, wanted: list[str]) -> Ids:
    """The records that have any of the terms."""
    hashes = _hashes(term.encode(errors="replace").decode() for term in wanted)
    rows = list(_rows(connection, window, [Part.TERMS, *set((hashes % _SHARDS).tolist())]))
    entries = np.frombuffer(b"".join(data for _, data in rows), _ENTRY)
    spans = np.repeat(
        [start - start % SPAN for start, _ in rows], [len(d) // _ENTRY.itemsize for _, d in rows]
    )
    found = np.isin(entries["hash"], hashes)
    return _ids(window, spans[found] + entries["place"][found])


def with_text(connection: Connection, window: range, part: Part, text: str) -> Ids:
    wanted, found = folded(text).encode(errors="replace"), []
    for start, data in _rows(connection, window, [part]):
        line, done = start, 0
        while wanted and (at := data.find(wanted, done)) >= 0:
            line += data.count(b"\n", done, at)
            found.append(line)
            line, done = line + 1, data.index(b"\n", at) + 1
    return _ids(window, found)


def with_signature(connection: Connection, window: range, wanted: bytes) -> Ids:
    """The records whose signature has enough bytes in common with this one to be a near-duplicate's."""
    mine, found = np.frombuffer(wanted.ljust(signature.SIZE, b"\0"), np.uint8), []
    filled, least = mine > 0, max(1, signature.NEAR * np.count_nonzero(mine))
    tiled, mask = np.tile(mine, SPAN), np.tile(filled, SPAN)
    for start, data in _rows(connection, window, [Part.SIGNATURES]):
        same = (np.frombuffer(data, np.uint8) == tiled[: len(data)]) & mask[: len(data)]
        eighths = np.bitwise_count(same.view(np.uint64)).reshape(-1, signature.SIZE // 8)
        found += (start + np.flatnonzero(sum(eighths.T) >= least)).tolist()
    return _ids(window, found)


def _index_of(changed: Mapping[int, Block]) -> list[_Row]:
    return [(part, start, data) for start, block in changed.items() for part, data in _parts_of(start, block)]


def _parts_of(start: int, block: Block) -> Iterator[tuple[Part, bytes]]:
    termed = [terms.of_record(record) if record else () for record in block]
    entries = np.empty(sum(map(len, termed)), _ENTRY)
    entries["hash"] = _hashes(chain.from_iterable(termed))
    entries["place"] = np.repeat(np.arange(len(block)) + start % SPAN, list(map(len, termed)))
    yield Part.TERMS, entries.tobytes()
    padded = [*block, *[None] * (blocks.SIZE - len(block))]
    signatures = ((record.signature if record else b"").ljust(signature.SIZE, b"\0") for record in padded)
    yield Part.SIGNATURES, b"".join(signatures)
    for part, text_of in TEXTS.items():
        lines = "".join([f"{folded(text_of(record))}\n" if record else "\n" for record in padded])
        yield part, lines.encode(errors="replace")


def _hashes(some: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(crc32, map(str.encode, some)), np.uint32)


def _all_of(span: int) -> dict[str, object]:
    return {"parts": list(range(max(Part) + 1)), "low": span, "high": span + SPAN - 1}


def _terms_in(rows: Iterable[_Row]) -> NDArray[np.void]:
    return np.frombuffer(b"".join(data for part, _, data in rows if part <= Part.TERMS), _ENTRY)


def _items(part: int, data: bytes) -> list[bytes]:
    if part in TEXTS:
        return data.splitlines(keepends=True)
    return [data[at : at + signature.SIZE] for at in range(0, len(data), signature.SIZE)]


def _insert(connection: Connection, rows: Iterable[_Row]) -> None:
    packed = ((part, start, pack(data) if part in TEXTS else data) for part, start, data in rows)
    connection.execute(insert(parts), [{"part": p, "start": s, "data": data} for p, s, data in packed])


def _opened(part: int, data: bytes) -> bytes:
    return unpack(data) if part in TEXTS else data


def _rows(connection: Connection, window: range, wanted: list[int]) -> Iterator[tuple[int, bytes]]:
    within = {"parts": wanted, "low": window.start - window.start % SPAN, "high": window.stop - 1}
    return ((start, _opened(part, data)) for part, start, data in connection.execute(_READ, within))


def _ids(window: range, found: Ids | list[int]) -> Ids:
    ids = np.sort(np.asarray(found, np.int64))
    return ids[(ids >= window.start) & (ids < window.stop) & (np.diff(ids, prepend=-1) > 0)]
