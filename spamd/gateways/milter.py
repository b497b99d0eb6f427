"""The milter, on pymilter's C module: collects a message, has it screened, and applies the verdict.

It changes nothing but the verdict headers, and whatever goes wrong, the message is accepted. libmilter
moves a connection between threads of its own, which crashes lxml, SQLAlchemy and their like, so the
callbacks only collect bytes, start the sender checks, and wait for those and for a worker.
"""

import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import milter

from spamd import metrics
from spamd.config import Settings
from spamd.filter.decision import DEFERRAL, GRACE, REJECTION, Action, Decision, Screen
from spamd.filter.envelope import Envelope
from spamd.gateways.libmilter import running, waker
from spamd.gateways.verified import screen_verified
from spamd.mail.abridge import Abridger, abridge_header
from spamd.mail.headers import VERDICT_HEADERS
from spamd.senders.relays import Client
from spamd.senders.verification import MAX_HEADER, Verification
from spamd.senders.verifier import Verifier

_MOST_RECIPIENTS = 10_000
_TICK = 0.25

_FEWEST_STEPS: int = (
    milter.P_NOUNKNOWN
    | milter.P_HDR_LEADSPC  # DKIM may sign the very spaces after the colon.
    | milter.P_NR_CONN
    | milter.P_NR_HELO
    | milter.P_NR_MAIL
    | milter.P_NR_RCPT
    | milter.P_NR_HDR
    | milter.P_NR_EOH
    | milter.P_NR_BODY
)
_ACTIONS: int = milter.ADDHDRS | milter.CHGHDRS
_ACCEPT: int = milter.ACCEPT
_CONTINUE: int = milter.CONTINUE

Context = Any  # pymilter's, one for each connection.


class _Connection:
    """One SMTP client, and the message that it is sending."""

    def __init__(self, modern: bool) -> None:
        # The answer to a step that decides nothing.
        self.go_on: int = milter.NOREPLY if modern else _CONTINUE
        # An old MTA takes the space after a field's colon away, and puts one in for us.
        self.colon, self.space = (b":", " ") if modern else (b": ", "")
        self.client: str | None = None
        self.helo = ""
        self.local = False

    def begin(self, sender: str, login: str | None, verifier: Verifier) -> None:
        self.sender, self.login, self.outgoing = sender, login, self.local or bool(login)
        client = Client(self.client, self.helo, sender) if self.client else None
        self.verification: Verification = verifier.begin(client, self.outgoing)
        self.recipients: list[str] = []
        self.head = bytearray()
        self.forged: list[str] = []
        self.body = Abridger()

    def end(self) -> None:
        del self.head, self.body, self.verification


class _Callbacks:
    def __init__(self, screen: Screen, verifier: Verifier, steps: int) -> None:
        self._screen, self._verifier, self._steps = screen, verifier, steps
        self.in_flight: set[_Connection] = set()
        self.screening: set[_Connection] = set()

    def negotiate(self, context: Context, options: list[int]) -> int:
        modern = options[1] & self._steps == self._steps
        options[:] = options[0] & _ACTIONS, self._steps if modern else 0, 0, 0
        context.setpriv(_Connection(modern))
        return _CONTINUE

    def connect(self, context: Context, host: str, _family: int, address: object) -> int:
        connection: _Connection = context.getpriv()
        connection.client, port = address[:2] if isinstance(address, tuple) else (None, 0)
        # The MTAs present the sendmail command as localhost with no port, or by the name of a listener.
        by_command = not port and host == "localhost"
        connection.local = by_command or _macro(context, "{daemon_name}") == "ORIGINATING"
        return connection.go_on

    def helo(self, context: Context, name: str) -> int:
        connection: _Connection = context.getpriv()
        connection.helo = name
        return connection.go_on

    def envfrom(self, context: Context, sender: bytes, *_: bytes) -> int:
        connection: _Connection = context.getpriv()
        login = _macro(context, "{auth_authen}") or None
        connection.begin(sender.decode(errors="replace").strip("<>"), login, self._verifier)
        self.in_flight.add(connection)
        return connection.go_on

    def envrcpt(self, context: Context, recipient: bytes, *_: bytes) -> int:
        connection: _Connection = context.getpriv()
        if len(connection.recipients) < _MOST_RECIPIENTS:
            connection.recipients.append(recipient.decode(errors="replace"))
        return connection.go_on

    def header(self, context: Context, name: str, value: bytes) -> int:
        connection: _Connection = context.getpriv()
        head = connection.head
        head += b"%b%b%b\n" % (name.encode(), connection.colon, value)
        if name.lower() in VERDICT_HEADERS:
            connection.forged.append(name.lower())
        if len(head) > MAX_HEADER:
            head[:] = abridge_header(bytes(head))
        return connection.go_on

    def eoh(self, context: Context) -> int:
        connection: _Connection = context.getpriv()
        connection.verification.header(bytes(connection.head), own_received=False)
        return connection.go_on

    def body(self, context: Context, chunk: bytes) -> int:
        connection: _Connection = context.getpriv()
        connection.body.feed(chunk)
        connection.verification.body(chunk)
        return connection.go_on

    def eom(self, context: Context) -> int:
        connection: _Connection = context.getpriv()
        self.screening.add(connection)
        try:
            envelope = Envelope(
                tuple(connection.recipients),
                connection.client,
                _macro(context, "i"),
                helo=connection.helo or None,
                sender=connection.sender,
                login=connection.login,
                outgoing=connection.outgoing,
                own_received=False,
            )
            raw = b"\n".join((connection.head, connection.body.result()))
            decision = screen_verified(self._screen, raw, envelope, connection.verification)
            return _apply(decision, context, connection)
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("milter", "the MTA hung up" if isinstance(error, milter.error) else error)
            return _ACCEPT
        finally:
            self.screening.discard(connection)
            self.close(context)

    def close(self, context: Context) -> int:
        """End the message, if there is one."""
        if (connection := context.getpriv()) in self.in_flight:
            self.in_flight.discard(connection)
            connection.end()
        return _CONTINUE


def _macro(context: Context, name: str) -> str | None:
    try:
        value: str | None = context.getsymval(name)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")
    return value


def _apply(decision: Decision, context: Context, connection: _Connection) -> int:
    if decision.action is Action.DEFER:
        context.setreply(*DEFERRAL)
        return int(milter.TEMPFAIL)
    if connection.outgoing:
        return _ACCEPT
    if decision.action is Action.REJECT:
        context.setreply(*REJECTION)
        return int(milter.REJECT)
    if decision.action is Action.TAG:
        for name in dict.fromkeys(forged := connection.forged):
            for index in range(forged.count(name), 0, -1):  # From the last, as only Postfix renumbers.
                context.chgheader(name, index, None)
        for name, value in reversed(decision.headers()):
            context.addheader(name, connection.space + value, 0)
    return _CONTINUE


def serve(
    listener: socket.socket, screen: Screen, settings: Callable[[], Settings], stop: threading.Event
) -> None:
    # Over TCP a reply at DATA acknowledges the steps before it, or the message would wait 40 ms for that.
    no_data = milter.P_NODATA if listener.family == socket.AF_UNIX else 0
    wake = waker(listener)
    verifier = Verifier(settings, before_waiting=wake)
    callbacks = _Callbacks(screen, verifier, _FEWEST_STEPS | no_data)
    with running(listener, callbacks, _ACTIONS) as libmilter:
        while libmilter.is_alive() and not stop.is_set():
            verifier.refresh()
            if callbacks.screening:  # A worker may be slow.
                wake()
            stop.wait(_TICK)
    deadline = time.monotonic() + GRACE
    while time.monotonic() < deadline:
        time.sleep(0.1)
        if not callbacks.in_flight:
            time.sleep(0.1)  # The last reply is written after its callback returns.
            break
