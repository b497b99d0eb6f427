"""Runs an asyncio gateway: accepts connections until `stop`, then lets the mail in flight finish."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import uvloop

from spamd.config import Settings
from spamd.config.section import Network
from spamd.filter.decision import GRACE, Decision, Screen
from spamd.filter.envelope import Envelope
from spamd.gateways.spool import Spool
from spamd.metrics import failed

#: Seconds that a client may stay silent, as RFC 5321 asks of an SMTP server.
IDLE = 300

_LOOPBACK = (Network("127.0.0.0/8"), Network("::1"))
_POLL = 0.05
# Threads start on demand. With fewer than there are clients, hung workers would add their deadlines up.
_THREADS = 1024


async def send(writer: asyncio.StreamWriter, data: bytes, timeout: float) -> None:
    """Return once the kernel has all of it. Every failure is an OSError."""
    if writer.is_closing():
        raise ConnectionResetError("the connection was lost")
    writer.write(data)
    if writer.transport.get_write_buffer_size():
        writer.transport.set_write_buffer_limits(0)
        async with asyncio.timeout(timeout):
            await writer.drain()


@dataclass
class Service:
    """What the connections of one gateway share."""

    name: str
    screen: Screen
    settings: Callable[[], Settings]
    stop: threading.Event
    #: The connections that have mail in flight. Each adds and removes itself.
    busy: set[object] = field(default_factory=set)

    def run(self, listener: socket.socket, connection: Callable[[], asyncio.BaseProtocol]) -> None:
        uvloop.run(self._serve(listener, connection))

    async def decide(self, spool: Spool, envelope: Envelope) -> Decision:
        return await asyncio.get_running_loop().run_in_executor(
            None, lambda: self.screen(spool.abridged(), envelope)
        )

    def admits(self, writer: asyncio.StreamWriter, networks: Iterable[Network]) -> bool:
        """A unix socket is guarded by its permissions, and a port by the client's address."""
        peer = writer.get_extra_info("peername")
        if isinstance(peer, str | bytes):
            return True
        if peer and any(network.holds(peer[0]) for network in (*_LOOPBACK, *networks)):
            return True
        if peer:
            failed(self.name, f"refused {peer[0]}: it is not loopback, nor in `{self.name}.networks`")
        return False

    async def _serve(self, listener: socket.socket, connection: Callable[[], asyncio.BaseProtocol]) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        server = await loop.create_server(connection, sock=listener.dup(), backlog=socket.SOMAXCONN)
        await asyncio.to_thread(self.stop.wait)
        server.close()
        deadline = loop.time() + GRACE
        # Connections that were just accepted have not yet said that they are busy.
        await asyncio.sleep(_POLL)
        while self.busy and loop.time() < deadline:
            await asyncio.sleep(_POLL)
