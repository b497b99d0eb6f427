"""Runs an asyncio gateway: accepts connections until `stop`, then lets the mail in flight finish."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain

import uvloop

from spamd.config import Settings
from spamd.config.section import Network, is_loopback
from spamd.filter.decision import GRACE, Decision, Screen
from spamd.filter.envelope import Envelope
from spamd.gateways.spool import Spool
from spamd.gateways.verified import screen_verified
from spamd.mail.headers import header, split
from spamd.metrics import failed
from spamd.senders.relays import Client, is_relay
from spamd.senders.verification import Verification
from spamd.senders.verifier import Verifier

#: Seconds that a client may stay silent, as RFC 5321 asks of an SMTP server.
IDLE = 300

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

    def __post_init__(self) -> None:
        self.verifier = Verifier(self.settings)

    def run(self, listener: socket.socket, connection: Callable[[], asyncio.BaseProtocol]) -> None:
        uvloop.run(self._serve(listener, connection))

    async def decide(self, spool: Spool, envelope: Envelope, verification: Verification) -> Decision:
        def verify_and_screen() -> Decision:
            _show(spool, raw := spool.abridged(), verification)
            return screen_verified(self.screen, raw, envelope, verification)

        return await asyncio.get_running_loop().run_in_executor(None, verify_and_screen)

    def relay_at(self, writer: asyncio.StreamWriter) -> Client | None:
        """Whoever connects to us is never the sender. If it is in `site.relays`, it can say who was."""
        peer = writer.get_extra_info("peername")
        address = peer[0] if isinstance(peer, tuple) else "127.0.0.1"
        return Client(address) if is_relay(address, self.settings().site.relays) else None

    def admits(self, writer: asyncio.StreamWriter, networks: Iterable[Network]) -> bool:
        """A unix socket is guarded by its permissions, and a port by the client's address."""
        peer = writer.get_extra_info("peername")
        if isinstance(peer, str | bytes):
            return True
        if peer and (is_loopback(peer[0]) or any(network.holds(peer[0]) for network in networks)):
            return True
        if peer:
            failed(self.name, f"refused {peer[0]}: it is not loopback, nor in `{self.name}.networks`")
        return False

    async def _serve(self, listener: socket.socket, connection: Callable[[], asyncio.BaseProtocol]) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        server = await loop.create_server(connection, sock=listener.dup(), backlog=socket.SOMAXCONN)
        await asyncio.to_thread(self._follow_settings)
        server.close()
        deadline = loop.time() + GRACE
        # Connections that were just accepted have not yet said that they are busy.
        await asyncio.sleep(_POLL)
        while self.busy and loop.time() < deadline:
            await asyncio.sleep(_POLL)
        self.verifier.close()

    def _follow_settings(self) -> None:
        while not self.stop.is_set():
            self.verifier.refresh()
            self.stop.wait(1)


def _show(spool: Spool, abridged: bytes, verification: Verification) -> None:
    blocks = spool.blocks()
    head, start = split(first := next(blocks))
    if len(head) == len(first):  # The header may go on, and then it is too long to verify.
        verification.header(header(abridged), own_received=True)
        return
    verification.header(head, own_received=True)
    if verification.reads_body:
        for block in chain([start], blocks):
            # Exim and the spamc command send the message as it is stored.
            verification.body(block if head.endswith(b"\r\n") else block.replace(b"\n", b"\r\n"))
