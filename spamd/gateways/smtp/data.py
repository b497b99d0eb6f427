"""Takes a message out of SMTP's DATA, and puts it back in, a block at a time.

Only CR LF . CR LF ends a message. Lines may have any length, and bare CRs and LFs stay as they are. Some
servers take those for line ends, so on the way out a dot after one is doubled: no server can then see the
end of a message, and the start of a smuggled one, where we saw none.
"""

import re
import sys
from asyncio import StreamReader
from collections.abc import AsyncIterator, Iterable, Iterator

from spamd.gateways.spool import check_size

_CRLF = b"\r\n"
_END = b"\r\n.\r\n"
# Each starts with the dot and then looks behind it, which lets the engine skip from dot to dot.
_STUFFING = re.compile(rb"\.(?:(?<=\r\n\.)|(?<=\n\.)(?=\.))")
_NEEDS_STUFFING = re.compile(rb"\.(?:(?<![^\n]\.)|(?<=\r\.)(?=[\r\n]))")


async def receive(reader: StreamReader) -> AsyncIterator[bytes]:
    """Yield what came with each read, unstuffed. Commands that follow the message stay in the reader."""
    pending = bytearray(_CRLF)  # Always begins with the line end that came before it.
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
        yield _STUFFING.sub(b"", pending[: cut + len(_CRLF)])[len(_CRLF) :]
        if end >= 0:
            return
        del pending[:cut]


def stuffed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield blocks of whole lines as DATA carries them, with the closing dot in the last."""
    last = b""
    for block in blocks:
        if last:
            yield last
        last = _NEEDS_STUFFING.sub(b"..", block)
    yield last.removesuffix(_CRLF) + _END
