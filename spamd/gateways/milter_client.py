"""The MTA's side of the milter protocol, enough to put mail to any milter and read its answer.

`deliver` sends one message. A `MilterSession` sends many, or any part of the steps that `greeting` and
`transaction` list. A milter that is absent, silent or hangs up raises OSError.
"""

import socket
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from spamd.config.section import Address
from spamd.gateways.sockets import connect
from spamd.mail.headers import fields, split

CLIENT, HOST = "192.0.2.1", "client.example.net"
_CHUNK = 65535
_VERSION, _ALL_ACTIONS, _ALL_OPTIONS, _LEADING_SPACE = 6, 0x1FF, 0x1FFFFF, 0x100000
# For each command, the option by which a milter declines it, and the one by which it gives no reply.
_OPTIONS = {
    b"C": (0x1, 0x1000),
    b"H": (0x2, 0x2000),
    b"M": (0x4, 0x4000),
    b"R": (0x8, 0x8000),
    b"T": (0x200, 0x10000),
    b"L": (0x20, 0x80),
    b"N": (0x40, 0x40000),
    b"B": (0x10, 0x80000),
}
_NEVER_ANSWERED = (b"D", b"A", b"Q")
_REPLIES = {b"a": "accept", b"c": "continue", b"d": "discard", b"r": "reject", b"s": "skip", b"t": "tempfail"}


class Step(NamedTuple):
    command: bytes
    data: bytes = b""

    def packet(self) -> bytes:
        return struct.pack("!I", len(self.data) + 1) + self.command + self.data


ABORT, QUIT = Step(b"A"), Step(b"Q")


@dataclass
class MilterReply:
    """A milter's answer. `reply` is accept, continue, discard, reject, tempfail, or its own SMTP reply."""

    reply: str = "continue"
    headers: dict[str, str] = field(default_factory=dict)
    removed: list[tuple[str, int]] = field(default_factory=list)


def greeting(
    client: str = CLIENT, port: int = 40000, macros: Mapping[str, str] | None = None, helo: str = HOST
) -> list[Step]:
    """Return the steps that open an SMTP connection."""
    family = b"6" if ":" in client else b"4"
    peer = _strings(HOST) + family + struct.pack("!H", port) + _strings(client)
    return [_macros(b"C", macros or {}), Step(b"C", peer), Step(b"H", _strings(helo))]


def transaction(
    raw: bytes,
    sender: str = "sender@example.net",
    recipients: Sequence[str] = ("user@example.org",),
    queue_id: str = "NOQUEUE",
    login: str = "",
) -> list[Step]:
    """Return the steps of one message, from MAIL FROM to its end."""
    head, body = split(raw.replace(b"\r\n", b"\n"))
    body = body.replace(b"\n", b"\r\n")
    return [
        _macros(b"M", {"{auth_authen}": login} if login else {}),
        Step(b"M", _strings(f"<{sender}>")),
        *(Step(b"R", _strings(f"<{recipient}>")) for recipient in recipients),
        Step(b"T"),
        *(Step(b"L", b"%b\0%b\0" % header) for header in fields(head.replace(b"\0", b""))),
        Step(b"N"),
        *(Step(b"B", body[at : at + _CHUNK]) for at in range(0, len(body), _CHUNK)),
        _macros(b"E", {"i": queue_id}),
        Step(b"E"),
    ]


class MilterSession:
    """One connection to a milter, with its options agreed."""

    def __init__(self, address: Address, timeout: float = 30) -> None:
        self.socket = connect(address, timeout)
        if not address.path:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self.socket.makefile("rb")
        try:
            offer = struct.pack("!III", _VERSION, _ALL_ACTIONS, _ALL_OPTIONS)
            self.socket.sendall(Step(b"O", offer).packet())
            self._options = int.from_bytes(self._receive().data[8:12])
        except OSError:
            self.close()
            raise

    def run(self, steps: Iterable[Step]) -> MilterReply:
        """Send those of the steps that the milter wants, until they end or it decides."""
        outcome, unsent = MilterReply(), []
        for step in steps:
            declined, silent = _OPTIONS.get(step.command, (0, 0))
            if self._options & declined or (outcome.reply == "skip" and step.command == b"B"):
                continue
            if step.command == b"L" and not self._options & _LEADING_SPACE:
                step = Step(b"L", step.data.replace(b"\0 ", b"\0", 1))
            unsent.append(step.packet())
            if self._options & silent or step.command in _NEVER_ANSWERED:
                continue
            self.socket.sendall(b"".join(unsent))
            unsent.clear()
            outcome = self._answer()
            if outcome.reply not in ("continue", "skip"):
                break
        if unsent:
            self.socket.sendall(b"".join(unsent))
        return outcome

    def _answer(self) -> MilterReply:
        outcome = MilterReply()
        while True:
            command, data = self._receive()
            if command in _REPLIES or command == b"y":
                outcome.reply = _REPLIES.get(command) or data.rstrip(b"\0").decode("latin-1")
                return outcome
            if command in (b"h", b"i", b"m"):
                name, value = data[0 if command == b"h" else 4 :].decode("latin-1").split("\0")[:2]
                if value:
                    outcome.headers[name] = value.strip()
                else:
                    outcome.removed.append((name, int.from_bytes(data[:4])))

    def _receive(self) -> Step:
        size = int.from_bytes(self._replies.read(4))
        data = self._replies.read(size) if size <= 2 * _CHUNK else b""
        if not 0 < size == len(data):
            raise ConnectionError("it hung up, or does not speak the milter protocol")
        return Step(data[:1], data[1:])

    def close(self) -> None:
        """Drop the connection. An orderly end sends QUIT first."""
        self._replies.close()
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def deliver(
    address: Address, raw: bytes, client: str = CLIENT, timeout: float = 30, helo: str = HOST, **envelope: Any
) -> MilterReply:
    """Put one message to a milter, on a connection of its own. `envelope` is for `transaction`."""
    with MilterSession(address, timeout) as session:
        outcome = session.run(greeting(client, helo=helo) + transaction(raw, **envelope))
        with suppress(OSError):  # The answer stands even if the milter has gone since.
            session.run([QUIT])
        return outcome


def _strings(*texts: str) -> bytes:
    return "".join(f"{text}\0" for text in texts).encode()


def _macros(command: bytes, macros: Mapping[str, str]) -> Step:
    return Step(b"D", command + b"".join(_strings(*macro) for macro in macros.items()))
