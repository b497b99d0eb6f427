"""SpamAssassin's protocol, as spamc and Exim speak it: one request and one reply a connection.

A failure is a status line alone. spamc ignores the code in it, but finds no headers after it, and so passes
the message on as it was. Exim's `spam` condition defers.
"""

import asyncio
import contextlib
import re
import socket
import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from spamd.config import Settings
from spamd.filter.decision import Screen
from spamd.gateways.service import IDLE, Service, send
from spamd.gateways.spamc.envelope import envelope_of
from spamd.gateways.spamc.replies import COMMANDS, OK, RequestError, reply, status_line
from spamd.gateways.spamc.tell import Teller
from spamd.gateways.spool import BLOCK, MAX_SIZE, Spool
from spamd.metrics import failed

_FIRST_LINE = re.compile(r"(?P<command>[A-Z_]+) SPAMC/(?P<version>\d+\.\d+)")
_MAX_HEADERS = 256


@dataclass(frozen=True)
class Request:
    command: str
    version: float
    #: By lower-case name.
    headers: dict[str, str]


def serve(
    listener: socket.socket, screen: Screen, settings: Callable[[], Settings], stop: threading.Event
) -> None:
    service = Service("spamc", screen, settings, stop)
    gateway = Gateway(service, Teller(settings, screen))
    service.run(listener, lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), gateway.talk))


@dataclass(frozen=True)
class Gateway:
    service: Service
    teller: Teller

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            # A refused client hears nothing, because `spamc -K` takes any status line for a PONG.
            if self.service.admits(writer, self.service.settings().spamc.networks):
                request = await _read_request(reader)
                self.service.busy.add(writer)
                await self._answer(request, reader, writer)
        except (ConnectionError, EOFError, TimeoutError, asyncio.CancelledError):
            writer.transport.abort()
        except Exception as error:  # noqa: BLE001  # The edge: the client must hear that it failed.
            failed(self.service.name, error)
            with contextlib.suppress(OSError):
                await send(writer, status_line(error), IDLE)
        finally:
            self.service.busy.discard(writer)
            writer.close()

    async def _answer(
        self, request: Request, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if request.command == "PING":
            await send(writer, b"SPAMD/1.5 0 PONG\r\n", IDLE)
        elif request.command != "SKIP":
            with Spool() as spool:
                await _read_message(reader, request, spool)
                for block in await self._reply(request, spool, writer):
                    await send(writer, block, IDLE)

    async def _reply(self, request: Request, spool: Spool, writer: asyncio.StreamWriter) -> Iterable[bytes]:
        if request.command == "TELL":
            done = await asyncio.to_thread(lambda: self.teller.tell(request.headers, spool.abridged()))
            return [OK + f"{done}\r\n".encode()]
        user = request.headers.get("user", "")
        envelope = envelope_of(user, next(spool.blocks()), explain=request.command.startswith("REPORT"))
        verification = self.service.verifier.begin(self.service.relay_at(writer), envelope.outgoing)
        decision = await self.service.decide(spool, envelope, verification)
        return reply(request.command, request.version, decision, spool)


async def _read_request(reader: asyncio.StreamReader) -> Request:
    async with asyncio.timeout(IDLE):
        first = _FIRST_LINE.fullmatch(line := await _read_line(reader))
        if not first or first["command"] not in (*COMMANDS, "TELL", "PING", "SKIP"):
            raise RequestError(f"not a spamc request: {line[:60]!a}")
        request = Request(first["command"], float(first["version"]), {})
        if request.version < (1.5 if request.command in ("PING", "SKIP") else 1.1):
            return request  # These old forms have no headers.
        for _count in range(_MAX_HEADERS):
            if not (line := await _read_line(reader)):
                return request
            name, _, value = line.partition(":")
            request.headers[name.strip().lower()] = value.strip()
    raise RequestError(f"a request must have fewer than {_MAX_HEADERS} headers")


async def _read_line(reader: asyncio.StreamReader) -> str:
    try:
        return (await reader.readuntil()).decode(errors="replace").strip()
    except asyncio.LimitOverrunError:
        raise RequestError("a line of the request is longer than 64 KiB") from None


async def _read_message(reader: asyncio.StreamReader, request: Request, spool: Spool) -> None:
    """With no Content-length, the message ends when the client shuts its side."""
    length = request.headers.get("content-length")
    if length is not None and not re.fullmatch(r"[0-9]{1,18}", length):
        raise RequestError("Content-length is not a number")
    compress = request.headers.get("compress")
    if compress not in (None, "zlib"):
        raise RequestError("the only Compress is zlib")
    inflater = zlib.decompressobj() if compress else None
    left = MAX_SIZE + 1 if length is None else int(length)
    while left and (chunk := await _read(reader, min(left, BLOCK))):
        left -= len(chunk)
        if inflater:
            await _inflate(chunk, inflater, spool)
        else:
            spool.write(chunk)
    if (left and length is not None) or (inflater and not inflater.eof):
        raise RequestError("the message ended early")


async def _read(reader: asyncio.StreamReader, size: int) -> bytes:
    async with asyncio.timeout(IDLE):
        return await reader.read(size)


async def _inflate(chunk: bytes, inflater: "zlib._Decompress", spool: Spool) -> None:
    """A chunk can grow a thousandfold, so this goes by blocks and lets other clients in between."""
    try:
        while not inflater.eof and (block := inflater.decompress(chunk, BLOCK)):
            spool.write(block)
            chunk = inflater.unconsumed_tail
            await asyncio.sleep(0)
    except zlib.error:
        raise RequestError("the message is not compressed with zlib") from None
