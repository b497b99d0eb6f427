"""The SMTP and LMTP proxy, as its clients see it. EHLO or LHLO chooses the protocol, on the same socket.

aiosmtpd runs the session. The commands of a transaction are ours, because its own rewrite addresses and
answer 5xx, which bounces mail, to DSN parameters, long lines and every exception.
"""
# ruff: noqa: N802  # aiosmtpd finds commands by these names.

import asyncio
import logging
import re
import socket
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import NoReturn

from aiosmtpd.smtp import SMTP

from spamd.config import Settings
from spamd.filter.decision import Screen
from spamd.gateways.service import IDLE, Service, send
from spamd.gateways.smtp.data import receive
from spamd.gateways.smtp.hop import Party, Reply, Transaction
from spamd.gateways.smtp.relay import Relay
from spamd.gateways.smtp.retries import Retries
from spamd.gateways.spool import Spool
from spamd.metrics import failed

_MAX_COMMAND = 64 * 1024
_ORIGIN = ("NAME", "ADDR", "PORT", "PROTO", "HELO", "IDENT", "SOURCE")
# While the next hop is down we offer them all: a client that missed one might bounce mail that needs it.
_PASSED_ON = ("8BITMIME", "DSN", "SIZE", "SMTPUTF8")
_PARTY = re.compile(r'(?ai)(?P<word>FROM|TO): *(?P<path><(?:"(?:\\.|[^"\\])*+"|[^">])*+>|\S+)(?P<rest>.*)')
_ATTRIBUTE = re.compile(r"(\w+)=(\S+)")
_OK = "250 2.0.0 Ok"


def serve(
    listener: socket.socket, screen: Screen, settings: Callable[[], Settings], stop: threading.Event
) -> None:
    logging.getLogger("mail.log").disabled = True  # aiosmtpd's, which would print what clients send.
    service, retries, hostname = Service("smtp", screen, settings, stop), Retries(), socket.gethostname()
    service.run(listener, lambda: SmtpSession(service, Relay(service, retries, hostname), hostname))


class SmtpSession(SMTP):
    line_length_limit = command_size_limit = _MAX_COMMAND
    command_size_limits = defaultdict(lambda: _MAX_COMMAND)  # noqa: RUF012  # The base class declares it.

    def __init__(self, service: Service, relay: Relay, hostname: str) -> None:
        super().__init__(None, hostname=hostname, ident="ESMTP spamd", enable_SMTPUTF8=True, timeout=IDLE)
        self._service, self._relay = service, relay
        self._hello: str | None = None
        self._origin: dict[str, str] = {}

    async def _handle_client(self) -> None:
        try:
            if self._service.admits(self._writer, self._service.settings().smtp.networks):
                await super()._handle_client()
            else:
                self._hang_up("421 4.7.1 This client is not allowed to use the proxy")
        except ConnectionError:
            pass
        finally:
            self._relay.close()

    def eof_received(self) -> bool:
        """Have the socket closed. aiosmtpd leaves that to a task which may not have started yet."""
        super().eof_received()
        return False

    async def push(self, status: str | bytes) -> None:
        reply = status.encode(errors="replace") if isinstance(status, str) else status
        await send(self._writer, reply + b"\r\n", IDLE)

    async def handle_exception(self, error: Exception) -> str:
        """Hang up, because what the client sends next may be the rest of a message."""
        if not isinstance(error, ConnectionError):
            failed(self._service.name, error)
        self._hang_up("421 4.3.0 The proxy failed; try again later")

    def _hang_up(self, reply: str) -> NoReturn:
        if not self._writer.is_closing():
            self._writer.write(f"{reply}\r\n".encode())
        self._writer.close()
        raise asyncio.CancelledError  # aiosmtpd's way to end a session.

    async def smtp_HELO(self, hostname: str) -> None:
        await self._reset()
        self._hello = "HELO"
        await self.push(f"250 {self.hostname}")

    async def smtp_EHLO(self, hostname: str) -> None:
        await self.push(await self._offer("EHLO"))

    async def smtp_LHLO(self, hostname: str) -> None:
        await self.push(await self._offer("LHLO"))

    async def smtp_RSET(self, arg: str) -> None:
        await self._reset()
        await self.push(_OK)

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if self._relay.transaction:
            await self.push("503 5.5.1 XFORWARD must come before MAIL")
        else:
            pairs = _ATTRIBUTE.findall(arg or "")
            self._origin |= {name.upper(): value for name, value in pairs if name.upper() in _ORIGIN}
            await self.push(_OK)

    async def smtp_MAIL(self, arg: str | None) -> None:
        if self._service.stop.is_set():
            self._hang_up("421 4.3.2 The proxy is stopping; try again later")
        elif not self._hello:
            await self.push("503 5.5.1 Send EHLO or LHLO first")
        elif self._relay.transaction:
            await self.push("503 5.5.1 There is a sender already")
        elif sender := _party("FROM", arg):
            origin, self._origin = self._origin, {}
            await self.push(
                await self._relay.mail(Transaction(sender, origin), self._service.relay_at(self._writer))
            )
        else:
            await self.push("501 5.5.4 Syntax: MAIL FROM:<address>")

    async def smtp_RCPT(self, arg: str | None) -> None:
        if not self._relay.transaction:
            await self.push("503 5.5.1 Send MAIL first")
        elif recipient := _party("TO", arg):
            await self.push(await self._relay.rcpt(recipient))
        else:
            await self.push("501 5.5.4 Syntax: RCPT TO:<address>")

    async def smtp_DATA(self, arg: str) -> None:
        if self._relay.transaction and self._relay.transaction.recipients:
            await self.push("354 End the message with <CR><LF>.<CR><LF>")
            await self.push(b"\r\n".join(await self._take_message()))
        else:
            await self.push("503 5.5.1 There are no valid recipients")

    async def _take_message(self) -> list[Reply]:
        with Spool() as spool:
            async for piece in receive(self._reader):
                spool.write(piece)
                self._reset_timeout()
            if not spool.size:
                spool.write(b"\r\n")  # An empty body, and a line end for our headers to follow.
            self._reset_timeout(IDLE + self._service.settings().smtp.delivery_timeout)
            replies = await self._relay.deliver(spool, lmtp=self._hello == "LHLO")
        self._reset_timeout()
        return replies

    async def _offer(self, hello: str) -> str:
        await self._reset()
        self._hello = hello
        offered = await self._relay.extensions()
        if offered is None:
            offered = {name: [] for name in _PASSED_ON}
        passed_on = [" ".join([name, *offered[name]]) for name in _PASSED_ON if name in offered]
        lines = [self.hostname, "PIPELINING", "ENHANCEDSTATUSCODES", *passed_on]
        return "".join(f"250-{line}\r\n" for line in lines) + f"250 XFORWARD {' '.join(_ORIGIN)}"

    async def _reset(self) -> None:
        self._origin = {}
        await self._relay.reset()


def _party(word: str, argument: str | None) -> Party | None:
    """A bare CR is refused, because the next hop might take it for the end of our command."""
    match = _PARTY.fullmatch(argument or "")
    if not match or match["word"].upper() != word or "\r" in match[0]:
        return None
    return Party(match["path"], tuple(filter(None, match["rest"].split(" "))))
