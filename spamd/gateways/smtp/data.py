"""Takes a message out of SMTP's DATA, and puts it back in, a block at a time.

Only CR LF . CR LF ends a message. Lines may have any length, and bare CRs and LFs stay as they are. Some
servers take those for line ends, so on the way out a dot after one is doubled: no server can then see the
end of a message, and the start of a smuggled one, where we saw none.
"""

import re
import sys
from asyncio import StreamReader
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import chain, pairwise

from spamd.gateways.spool import BLOCK, check_size

_CRLF = b"\r\n"
_END = b"\r\n.\r\n"
# Each starts with the dot and then looks behind it, which lets the engine skip from dot to dot.
_STUFFING = re.compile(rb"\.(?:(?<=\r\n\.)|(?<=\n\.)(?=\.))")
_NEEDS_STUFFING = re.compile(rb"\.(?:(?<![^\n]\.)|(?<=\r\.)(?=[\r\n]))")


async def receive(reader: StreamReader) -> AsyncIterator[bytes]:
    """Yield what came with each read, unstuffed. Commands that follow the message stay in the reader."""
    pending = bytearray(_CRLF)  # Always begins with the two bytes that came before it.
    while True:
        unsearched = max(len(pending) - len(_END) + 1, 0)
        arrived = await reader.read(sys.maxsize)
        if not arrived:
            raise ConnectionResetError("the client hung up in mid-message")
        pending += arrived
        check_size(len(pending))
        end = pending.find(_END, unsearched)
        if end >= 0:
            reader.feed_data(pending[end + len(_END) :])  # In order, because the read emptied it.
        cut = end if end >= 0 else max(pending.rfind(_CRLF, unsearched), 0)
        if end < 0 and not cut and len(pending) > BLOCK and b"\n" not in pending[-2 * len(_END) :]:
            cut = len(pending) - len(_END) - 1  # In the middle of a long line, where no dot is special.
        yield _STUFFING.sub(b"", pending[: cut + len(_CRLF)])[len(_CRLF) :]
        if end >= 0:
            return
        del pending[:cut]


def stuffed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield blocks as DATA carries them, with the closing dot in the last."""
    before = b"\n"
    for block, following in pairwise(chain(filter(None, blocks), [b""])):
        done = _NEEDS_STUFFING.sub(b"..", before + block + _neighbour(following[:1]))[1:-1]
        yield done if following else done.removesuffix(_CRLF) + _END
        before = _neighbour(block[-1:])


def _neighbour(byte: bytes) -> bytes:
    """Of the byte beside a block, it only matters whether it ends a line."""
    return byte if byte in (b"\r", b"\n") else b"-"
