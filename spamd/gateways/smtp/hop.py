"""The client side of the proxy: one connection to the next hop, in SMTP or LMTP.

What the next hop says about a sender, a recipient or a message is returned as it was said. Anything else
that goes wrong (no connection, silence, nonsense, a 421) closes the connection and raises HopError.
"""

import asyncio
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NoReturn, Self

from spamd.config.proxy import Smtp
from spamd.errors import SpamdError
from spamd.gateways.service import send

_REPLY_LINE = re.compile(rb"[2-5]\d\d(?:(?P<more>-).*| .*|\r?)\n")
_MAX_REPLY_LINES = 1000
_EXTENSION_OF = {
    "AUTH": "AUTH",
    "BODY": "8BITMIME",
    "ENVID": "DSN",
    "NOTIFY": "DSN",
    "ORCPT": "DSN",
    "RET": "DSN",
    "SIZE": "SIZE",
    "SMTPUTF8": "SMTPUTF8",
}


class HopError(SpamdError):
    pass


class Reply(bytes):
    """All the lines of a reply, without the last line end."""

    @property
    def kind(self) -> int:
        """2 for success, 3 for "go on", 4 for "try later", 5 for "never"."""
        return int(self[:1])


@dataclass(frozen=True)
class Party:
    """The sender or a recipient, exactly as the client wrote it."""

    path: str
    parameters: tuple[str, ...]


@dataclass
class Transaction:
    sender: Party
    #: The XFORWARD attributes, still in xtext.
    origin: Mapping[str, str]
    recipients: list[Party] = field(default_factory=list)


class Hop:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, settings: Smtp) -> None:
        self._reader, self._writer, self._settings = reader, writer, settings
        self.lmtp = bool(settings.next_hop and settings.next_hop.lmtp)
        #: What it offered in its greeting: the parameters by keyword.
        self.extensions: dict[str, list[str]] = {}

    @classmethod
    async def connect(cls, settings: Smtp, hostname: str) -> Self:
        assert settings.next_hop
        address = settings.next_hop.address
        try:
            async with asyncio.timeout(settings.timeout):
                if address.path:
                    streams = await asyncio.open_unix_connection(address.path)
                else:
                    streams = await asyncio.open_connection(address.host, address.port)
        except OSError as error:
            raise HopError(f"cannot connect to {settings.next_hop}: {_cause(error)}") from None
        hop = cls(*streams, settings)
        try:
            await hop._greet(hostname)
        except asyncio.CancelledError:
            hop.close()
            raise
        return hop

    @property
    def closed(self) -> bool:
        return self._writer.is_closing()

    def close(self) -> None:
        """Hang up at once. A message whose closing dot has not gone out is not delivered."""
        self._writer.transport.abort()

    def quit(self) -> None:
        if not self.closed:
            self._writer.write(b"QUIT\r\n")
        self.close()

    async def mail(self, transaction: Transaction) -> Reply:
        wanted = self.extensions.get("XFORWARD", ())
        known = [f"{name}={value}" for name, value in transaction.origin.items() if name in wanted]
        for attributes in _in_lines(known):
            await self._ask(f"XFORWARD {attributes}")  # Only its logs suffer if it refuses.
        return await self._name("MAIL FROM", transaction.sender)

    async def rcpt(self, recipient: Party) -> Reply:
        return await self._name("RCPT TO", recipient)

    async def reset(self) -> None:
        self._require(await self._ask("RSET"), "RSET")

    async def start_again(self, transaction: Transaction) -> None:
        """Replace the open transaction by one with fewer recipients."""
        await self.reset()
        self._require(await self.mail(transaction), "a sender that it had accepted")
        for recipient in transaction.recipients:
            self._require(await self.rcpt(recipient), "a recipient that it had accepted")

    async def send(self, data: Iterable[bytes]) -> Reply | None:
        """Send a message, after which its results are due; or return the refusal to take one."""
        reply = await self._ask("DATA", kinds=(3, 4, 5))
        if reply.kind != 3:
            return reply
        for block in data:
            await self._write(block)
        return None

    async def result(self) -> Reply:
        """Return the one reply to a message, or in LMTP that for its next recipient."""
        return await self._reply(self._settings.delivery_timeout)

    async def _greet(self, hostname: str) -> None:
        self._require(await self._reply(self._settings.timeout), "the connection")
        hello = "LHLO" if self.lmtp else "EHLO"
        reply = await self._ask(f"{hello} {hostname}")
        self._require(reply, hello)
        offers = (line[4:].split() for line in reply.decode(errors="replace").upper().splitlines()[1:])
        self.extensions = {words[0]: words[1:] for words in offers if words}

    async def _name(self, command: str, party: Party) -> Reply:
        """A parameter of an extension that it did not offer would only earn a 555, so that is left out."""
        return await self._ask(" ".join([f"{command}:{party.path}", *filter(self._takes, party.parameters)]))

    def _takes(self, parameter: str) -> bool:
        extension = _EXTENSION_OF.get(parameter.partition("=")[0].upper())
        return extension is None or extension in self.extensions

    async def _ask(self, command: str, kinds: tuple[int, ...] = (2, 4, 5)) -> Reply:
        await self._write(command.encode(errors="surrogateescape") + b"\r\n")
        return await self._reply(self._settings.timeout, kinds)

    async def _write(self, data: bytes) -> None:
        try:
            await send(self._writer, data, self._settings.timeout)
        except OSError as error:
            self._fail(_cause(error))

    async def _reply(self, timeout: float, kinds: tuple[int, ...] = (2, 4, 5)) -> Reply:
        try:
            async with asyncio.timeout(timeout):
                reply = await self._read_reply()
        except (OSError, ValueError) as error:
            self._fail(_cause(error))
        if reply.kind not in kinds or reply.startswith(b"421"):
            self._fail(f"it said {_quoted(reply)}")
        return reply

    async def _read_reply(self) -> Reply:
        lines = []
        for _ in range(_MAX_REPLY_LINES):
            line = await self._reader.readline()
            form = _REPLY_LINE.fullmatch(line)
            if not form:
                raise ValueError(f"it said {_quoted(line)}" if line.endswith(b"\n") else "it hung up")
            lines.append(line.rstrip(b"\r\n"))
            if not form["more"]:
                return Reply(b"\r\n".join(lines))
        raise ValueError("its reply has no end")

    def _require(self, reply: Reply, what: str) -> None:
        if reply.kind != 2:
            self._fail(f"it refused {what} with {_quoted(reply)}")

    def _fail(self, cause: str) -> NoReturn:
        self.close()
        raise HopError(f"{self._settings.next_hop} failed: {cause}") from None


def _in_lines(attributes: list[str]) -> list[str]:
    """A command may have 512 bytes, and one attribute fits."""
    together = " ".join(attributes)
    return [together] if 0 < len(together) <= 500 else attributes


def _cause(error: Exception) -> str:
    return "it did not answer in time" if isinstance(error, TimeoutError) else str(error)


def _quoted(said: bytes) -> str:
    return repr(said[:200].decode(errors="replace").strip())
