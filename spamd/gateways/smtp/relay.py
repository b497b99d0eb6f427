"""Carries one client's mail to the next hop, a step at a time, and says what the client is to hear.

It holds no queue. A 2xx or a 5xx is the next hop's own, but for a reject of spam before the queue. Every
failure is a 4xx, so the client keeps the mail.
"""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from msgspec.structs import replace as replace_fields

from spamd.filter.decision import DEFERRAL, REJECTION, Action
from spamd.filter.envelope import Envelope
from spamd.gateways.service import Service
from spamd.gateways.smtp.data import stuffed
from spamd.gateways.smtp.hop import Hop, HopError, Party, Reply, Transaction
from spamd.gateways.smtp.retries import ALREADY_DELIVERED, PUT_OFF, Retries
from spamd.gateways.spool import Spool
from spamd.mail.headers import header
from spamd.metrics import failed
from spamd.senders.relays import Client, login_of

_HOP_FAILED = Reply(b"451 4.4.1 The next hop is not answering; try again later")
_SPAM = Reply(" ".join(REJECTION).encode())
_DEFERRED = Reply(" ".join(DEFERRAL).encode())
_XTEXT = re.compile(r"\+([2-7][0-9A-F])")
_UNKNOWN = ("[UNAVAILABLE]", "[TEMPUNAVAIL]")


class Relay:
    def __init__(self, service: Service, retries: Retries, hostname: str) -> None:
        self._service, self._retries, self._hostname = service, retries, hostname
        self._hop: Hop | None = None
        self.transaction: Transaction | None = None

    async def extensions(self) -> Mapping[str, list[str]] | None:
        """Return what the next hop offers, or None while it cannot be reached."""
        try:
            return (await self._connected()).extensions
        except HopError as error:
            _temporary(error)
            return None

    async def mail(self, transaction: Transaction, peer: Client | None) -> Reply:
        """`peer` stands for the client where XFORWARD names none."""
        self._service.busy.add(self)
        self._envelope = known = _envelope(transaction)
        helo = known.helo or ("" if "HELO" in transaction.origin else None)  # The client may have given none.
        client = Client(known.client, helo) if known.client else peer
        client = client and client._replace(sender=known.sender)
        self._verification = self._service.verifier.begin(client, known.outgoing)
        try:
            reply = await self._begin(transaction)
        except HopError as error:
            reply = _temporary(error)
        self.transaction = transaction
        if reply.kind != 2:
            await self.reset()
        return reply

    async def rcpt(self, recipient: Party) -> Reply:
        hop, transaction = self._open()
        if self._retries.puts_off(transaction.sender, recipient):
            return PUT_OFF
        try:
            reply = await hop.rcpt(recipient)
        except HopError as error:
            return _temporary(error)
        if reply.kind == 2:
            transaction.recipients.append(recipient)
        return reply

    async def deliver(self, spool: Spool, lmtp: bool) -> list[Reply]:
        """Return the replies to a message: for an LMTP client one a recipient, for any other just one."""
        hop, transaction = self._open()
        count = len(transaction.recipients)
        blocks = await self._screened(spool, transaction)
        if isinstance(blocks, Reply):
            await self.reset()
            replies = [blocks] * count
        elif hop.lmtp and not lmtp:
            replies = [await self._send_for_one_reply(blocks, _hash(spool), hop, transaction)]
        else:
            replies = await self._send(blocks, hop, count)
        self._end()
        return replies if lmtp else replies[:1]

    async def reset(self) -> None:
        if self._hop and self.transaction:
            with contextlib.suppress(HopError):  # It is closed then, and the next MAIL opens another.
                await self._hop.reset()
        self._end()

    def close(self) -> None:
        if self._hop and self.transaction:
            self._hop.close()
        elif self._hop:
            self._hop.quit()
        self._end()

    def _open(self) -> tuple[Hop, Transaction]:
        assert self._hop
        assert self.transaction
        return self._hop, self.transaction

    def _end(self) -> None:
        self.transaction = None
        self._service.busy.discard(self)

    async def _connected(self) -> Hop:
        if not self._hop or self._hop.closed:
            self._hop = await Hop.connect(self._service.settings().smtp, self._hostname)
        return self._hop

    async def _begin(self, transaction: Transaction) -> Reply:
        if self._hop and not self._hop.closed:
            with contextlib.suppress(HopError):  # It may only have dropped a connection that lay idle.
                return await self._hop.mail(transaction)
        return await (await self._connected()).mail(transaction)

    async def _screened(self, spool: Spool, transaction: Transaction) -> Iterable[bytes] | Reply:
        """Return the message as it is to go on, or else our refusal."""
        envelope = replace_fields(
            self._envelope,
            recipients=tuple(_printable(recipient.path) for recipient in transaction.recipients),
            may_reject=self._service.settings().smtp.before_queue,
        )
        verification = self._verification
        if envelope.client and (login := login_of(envelope.client, header(next(spool.blocks())))) is not None:
            envelope = replace_fields(envelope, login=login or None, outgoing=True)
            verification = self._service.verifier.begin(None, outgoing=True)
        decision = await self._service.decide(spool, envelope, verification)
        if decision.action is Action.DEFER:
            return _DEFERRED
        if envelope.outgoing:
            return spool.blocks()
        return _SPAM if decision.action is Action.REJECT else spool.stamped(decision)

    async def _send(self, blocks: Iterable[bytes], hop: Hop, count: int) -> list[Reply]:
        """Return a reply for each recipient."""
        replies: list[Reply] = []
        try:
            if refusal := await hop.send(stuffed(blocks)):
                await self.reset()
                return [refusal] * count
            while len(replies) < count:
                replies += [await hop.result()] * (1 if hop.lmtp else count)
        except HopError as error:
            replies += [_temporary(error)] * (count - len(replies))
        return replies

    async def _send_for_one_reply(
        self, blocks: Iterable[bytes], message: bytes, hop: Hop, transaction: Transaction
    ) -> Reply:
        sender, everyone = transaction.sender, transaction.recipients
        owed = [to for to in everyone if not self._retries.has_delivered(message, sender, to)]
        results = dict.fromkeys(everyone, ALREADY_DELIVERED)
        if not owed:
            await self.reset()
            return self._retries.one_reply(message, sender, results)
        if owed != everyone:
            try:
                await hop.start_again(replace(transaction, recipients=owed))
            except HopError as error:
                return _temporary(error)
        results.update(zip(owed, await self._send(blocks, hop, len(owed)), strict=True))
        return self._retries.one_reply(message, sender, results)


def _envelope(transaction: Transaction) -> Envelope:
    """Return what is known at MAIL FROM."""
    origin = {
        name: _XTEXT.sub(lambda code: chr(int(code[1], 16)), _printable(value))
        for name, value in transaction.origin.items()
        if value.upper() not in _UNKNOWN
    }
    return Envelope(
        client=origin.get("ADDR", "").lower().removeprefix("ipv6:") or None,
        queue_id=origin.get("IDENT"),
        helo=origin.get("HELO"),
        sender=_printable(transaction.sender.path).strip("<>"),
        # Postfix's sendmail command. SOURCE alone would not do: a site may call any client local.
        outgoing=origin.get("SOURCE", "").upper() == "LOCAL" and "ADDR" not in origin,
    )


def _temporary(error: HopError) -> Reply:
    failed("next hop", error)
    return _HOP_FAILED


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _hash(spool: Spool) -> bytes:
    digest = hashlib.sha256()
    for block in spool.blocks():
        digest.update(block)
    return digest.digest()
