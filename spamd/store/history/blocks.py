"""Keeps records in blocks of consecutive ids. Together they compress to under half their size.

A record's place in its block gives its id. One that was removed leaves a gap.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, select

from spamd.store.history.record import Record
from spamd.store.history.tables import blocks, head
from spamd.store.packing import pack, unpack

SIZE = 64
_BLOCKS_AT_ONCE = 32

Block = Sequence[Record | None]

_encode = msgspec.msgpack.Encoder().encode
_split = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode
_decode = msgspec.msgpack.Decoder(Record | None).decode
_SOME = select(blocks.c.start, blocks.c.records).where(blocks.c.start.in_(bindparam("starts")))
_DELETE = delete(blocks).where(blocks.c.start == bindparam("at"))


def start_of(record_id: int) -> int:
    return record_id - record_id % SIZE


def last_id(connection: Connection) -> int:
    return int(connection.execute(select(head.c.last_id)).scalar_one())


def read(connection: Connection, start: int) -> list[Record | None]:
    row = connection.execute(_SOME, {"starts": [start]}).first()
    return list(map(_decode, _split(unpack(row.records)))) if row else []


def write(connection: Connection, changed: dict[int, Block]) -> None:
    """Replace the blocks that start at these ids."""
    connection.execute(_DELETE, [{"at": start} for start in changed])
    rows = [
        {"start": start, "oldest": min(times), "newest": max(times), "records": pack(_encode(block))}
        for start, block in changed.items()
        if (times := [record.time for record in block if record])
    ]
    if rows:
        connection.execute(insert(blocks), rows)


def mentioning(connection: Connection, words: Collection[str]) -> Iterator[Record]:
    """Oldest first, at least the records that have one of these lower-case words in any field.

    Decoding is what takes time, so the stored bytes are searched first.
    """
    wanted = [word.encode() if word.isascii() else b"" for word in words]  # Bytes know only ASCII's case.

    def may_mention(stored: bytes) -> bool:
        return any(map(stored.lower().__contains__, wanted))

    every_block = select(blocks.c.records).order_by(blocks.c.start)
    for packed in connection.scalars(every_block.execution_options(yield_per=_BLOCKS_AT_ONCE)):
        if may_mention(block := unpack(packed)):
            yield from filter(None, (_decode(one) for one in _split(block) if may_mention(bytes(one))))


def fetch(connection: Connection, ids: Iterable[int]) -> Iterator[Record]:
    """The records that are still there, in the order given. It reads only a little ahead."""
    by_block = ((start, list(some)) for start, some in groupby(ids, start_of))
    ahead = 1
    while wanted := list(islice(by_block, ahead)):
        packed = dict(connection.execute(_SOME, {"starts": [start for start, _ in wanted]}).all())
        for start, some in wanted:
            block = _split(unpack(packed[start])) if start in packed else []
            yield from filter(None, (_decode(block[at - start]) for at in some if at - start < len(block)))
        ahead = min(ahead * 4, _BLOCKS_AT_ONCE)
