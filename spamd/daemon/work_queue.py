"""Carries requests from the gateways to the workers, and the replies back. Nothing in it has a name.

A request is written into a channel's shared memory, and a ticket for it into the one pipe from which every
idle worker reads. So a worker that hangs or dies holds only its own message. All of it is made before any
fork, and outlasts every child.
"""

import contextlib
import mmap
import os
import socket
import struct
import threading
import time
from collections import deque
from queue import Empty, SimpleQueue

from spamd.errors import SpamdError

#: The gateways abridge a message to well under this.
LARGEST_REQUEST = 4 * 1024 * 1024
LARGEST_REPLY = 192 * 1024
#: The channel, the request's size, and its deadline on the monotonic clock, by which a reply names it.
TICKET = struct.Struct("IId")

_KEPT_IN_MEMORY = 128 * 1024
_LOOK_AT_THE_CLOCK = struct.pack("ll", 0, 50_000)
_NO_RESERVE = 0x4000
_TOO_LATE = "no verdict within the deadline"


class _Channel:
    """Serves one request at a time."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.request = mmap.mmap(-1, LARGEST_REQUEST, mmap.MAP_SHARED | _NO_RESERVE)
        self.gateway_end, self.worker_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        # Not settimeout(), which would cost a second system call for each reply.
        self.gateway_end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _LOOK_AT_THE_CLOCK)
        self.reply = memoryview(mmap.mmap(-1, TICKET.size + LARGEST_REPLY, mmap.MAP_PRIVATE))


class WorkQueue:
    def __init__(self) -> None:
        self._channels: list[_Channel] = []
        self._tickets_out, self._tickets_in = os.pipe()
        os.set_blocking(self._tickets_in, False)

    def client(self, channels: int) -> "Client":
        """For one process, which may have this many requests under way."""
        self._channels += (own := [_Channel(len(self._channels) + n) for n in range(channels)])
        return Client(own, self._tickets_in)

    def take(self, ticket: mmap.mmap) -> bytes | None:
        """Wait for a request, and return it unless it is overdue.

        The kernel puts its ticket straight into shared memory, so no worker can die with a ticket that the
        supervisor cannot see.
        """
        os.readv(self._tickets_out, [ticket])
        number, size, deadline = TICKET.unpack(ticket)
        return self._channels[number].request[:size] if time.monotonic() < deadline else None

    def answer(self, ticket: bytes, reply: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # Nobody reads the channel any more.
            self._channels[TICKET.unpack(ticket)[0]].worker_end.send(ticket + reply, socket.MSG_DONTWAIT)


class Client:
    def __init__(self, channels: list[_Channel], tickets: int) -> None:
        self._tickets, self._idle, self._lock = tickets, channels, threading.Lock()
        self._waiting = deque[SimpleQueue[_Channel]]()

    def ask(self, request: bytes, deadline: float) -> bytes:
        """Return the reply by the deadline, or raise. Threads may share it."""
        if len(request) > LARGEST_REQUEST:
            raise SpamdError(f"the envelope and the abridged message are over {LARGEST_REQUEST:,} bytes")
        channel = self._borrow(deadline)
        try:
            return self._exchange(channel, request, deadline)
        finally:
            if len(request) > _KEPT_IN_MEMORY:
                channel.request.madvise(mmap.MADV_REMOVE, _KEPT_IN_MEMORY)
            with self._lock:
                (self._waiting.popleft().put if self._waiting else self._idle.append)(channel)

    def _borrow(self, deadline: float) -> _Channel:
        """First come, first served. With one shared queue, newcomers would starve those who wait."""
        with self._lock:
            if self._idle:
                return self._idle.pop()
            self._waiting.append(turn := SimpleQueue[_Channel]())
        with contextlib.suppress(Empty):
            return turn.get(timeout=max(deadline - time.monotonic(), 0))
        with self._lock:
            if turn.empty():
                self._waiting.remove(turn)
                raise SpamdError(_TOO_LATE)
        return turn.get()

    def _exchange(self, channel: _Channel, request: bytes, deadline: float) -> bytes:
        channel.request[: len(request)] = request
        ticket = TICKET.pack(channel.number, len(request), deadline)
        try:
            os.write(self._tickets, ticket)
        except BlockingIOError:
            raise SpamdError("no worker is taking mail") from None
        while time.monotonic() < deadline:
            try:
                size = channel.gateway_end.recv_into(channel.reply)
            except BlockingIOError:
                continue
            if channel.reply[: TICKET.size] == ticket:  # Or else it came late for an earlier request.
                return bytes(channel.reply[TICKET.size : size])
        raise SpamdError(_TOO_LATE)
