"""The milter, on pymilter's C module: collects a message, has it screened, and applies the verdict.

It changes nothing but the verdict headers, and whatever goes wrong, the message is accepted. libmilter
moves a connection between threads of its own, which crashes lxml, SQLAlchemy and their like, so the
callbacks only collect bytes and wait for a worker.
"""

import contextlib
import ctypes
import os
import socket
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import milter

from spamd import metrics
from spamd.config import Settings
from spamd.gateways.screening import REJECTION, Action, Envelope, Screen, Verdict
from spamd.mail.abridge import HEADER, Abridger, abridge_header
from spamd.mail.headers import is_verdict_header

#: Seconds that mail in flight gets to finish after a stop.
GRACE = 20
# Postfix passes headers of 100 KB. libmilter's own limit is 64 KB, and it hangs up on anything larger.
_LARGEST_PACKET = 1024 * 1024 - 1
_MOST_RECIPIENTS = 10_000

# The reply at DATA stays: it acknowledges what came before, or TCP would hold the message for 40 ms.
_WANTED = (
    milter.P_NOHELO
    | milter.P_NOEOH
    | milter.P_NOUNKNOWN
    | milter.P_NR_CONN
    | milter.P_NR_MAIL
    | milter.P_NR_RCPT
    | milter.P_NR_HDR
    | milter.P_NR_BODY
)
_ACTIONS = milter.ADDHDRS | milter.CHGHDRS

Context = Any  # pymilter's, one for each connection.


@dataclass(slots=True)
class _Message:
    #: Submitted by one of the site's own users or programs.
    outgoing: bool = False
    recipients: list[str] = field(default_factory=list)
    head: bytearray = field(default_factory=bytearray)
    forged: list[str] = field(default_factory=list)
    body: Abridger = field(default_factory=Abridger)


@dataclass(slots=True, eq=False)
class _Connection:
    #: What to answer to the steps that need no answer: an MTA that offers to skip those takes none.
    go_on: int
    client: str | None = None
    local: bool = False
    message: _Message = field(default_factory=_Message)


class _Callbacks:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.in_flight: set[_Connection] = set()

    def negotiate(self, context: Context, options: list[int]) -> int:
        modern = options[1] & _WANTED == _WANTED
        options[:] = options[0] & _ACTIONS, _WANTED if modern else 0, 0, 0
        context.setpriv(_Connection(milter.NOREPLY if modern else milter.CONTINUE))
        return int(milter.CONTINUE)

    def connect(self, context: Context, host: str, family: int, address: Any) -> int:
        connection: _Connection = context.getpriv()
        connection.client, port = address[:2] if family in (socket.AF_INET, socket.AF_INET6) else (None, 0)
        # The MTAs present the sendmail command as loopback with no port, or by the name of a listener.
        by_command = not port and connection.client in (None, "127.0.0.1", "::1") and host == "localhost"
        connection.local = by_command or context.getsymval("{daemon_name}") == "ORIGINATING"
        return connection.go_on

    def envfrom(self, context: Context, *_: bytes) -> int:
        connection: _Connection = context.getpriv()
        connection.message = _Message(connection.local or bool(_macro(context, "{auth_authen}")))
        self.in_flight.add(connection)
        return connection.go_on

    def envrcpt(self, context: Context, recipient: bytes, *_: bytes) -> int:
        connection: _Connection = context.getpriv()
        if len(connection.message.recipients) < _MOST_RECIPIENTS:
            connection.message.recipients.append(recipient.decode(errors="replace"))
        return connection.go_on

    def data(self, context: Context) -> int:
        if context.getpriv().message.outgoing:
            self.close(context)
            return int(milter.ACCEPT)
        return int(milter.CONTINUE)

    def header(self, context: Context, name: str, value: bytes) -> int:
        connection: _Connection = context.getpriv()
        message = connection.message
        if is_verdict_header(name):
            message.forged.append(name.lower())
        else:
            message.head += b"%b: %b\n" % (name.encode(), value)
            if len(message.head) > 4 * HEADER:
                message.head[:] = abridge_header(bytes(message.head))
        return connection.go_on

    def body(self, context: Context, chunk: bytes) -> int:
        connection: _Connection = context.getpriv()
        connection.message.body.feed(chunk)
        return connection.go_on

    def eom(self, context: Context) -> int:
        connection: _Connection = context.getpriv()
        message = connection.message
        try:
            if message.outgoing:
                return int(milter.ACCEPT)
            envelope = Envelope("milter", tuple(message.recipients), connection.client, _macro(context, "i"))
            verdict = self._screen(b"%b\n%b" % (message.head, message.body.result()), envelope)
            return _apply(verdict, context, message.forged)
        except Exception as error:  # noqa: BLE001 - the edge: the mail goes on.
            metrics.failed("milter", "the MTA hung up" if isinstance(error, milter.error) else error)
            return int(milter.ACCEPT)
        finally:
            self.close(context)

    def close(self, context: Context) -> int:
        """End the message, if there is one."""
        if (connection := context.getpriv()) in self.in_flight:
            self.in_flight.discard(connection)
            connection.message = _Message()
        return int(milter.CONTINUE)


def _macro(context: Context, name: str) -> str | None:
    try:
        value: str | None = context.getsymval(name)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")
    return value


def _apply(verdict: Verdict, context: Context, forged: list[str]) -> int:
    if verdict.action is Action.REJECT:
        context.setreply(*REJECTION)
        return int(milter.REJECT)
    if verdict.action is Action.TAG:
        for name, copies in Counter(forged).items():
            for index in range(copies, 0, -1):  # From the last, as Postfix renumbers and Sendmail does not.
                context.chgheader(name, index, None)
        for name, value in reversed(verdict.headers()):
            context.addheader(name, value, 0)
    return int(milter.CONTINUE)


def serve(listener: socket.socket, screen: Screen, _: Callable[[], Settings], stop: threading.Event) -> None:
    callbacks = _Callbacks(screen)
    for step in ("connect", "envfrom", "envrcpt", "header", "body", "eom", "close"):
        getattr(milter, f"set_{step}_callback")(getattr(callbacks, step))
    milter.set_abort_callback(callbacks.close)
    milter.set_exception_policy(milter.ACCEPT)
    milter.set_flags(_ACTIONS)
    ctypes.CDLL(milter.__file__).smfi_setmaxdatasize(ctypes.c_size_t(_LARGEST_PACKET))
    milter.register("spamd", data=callbacks.data, negotiate=callbacks.negotiate)
    with _lent(listener):
        # libmilter drops everything on SIGHUP or SIGTERM. Off the main thread, it sees neither.
        running = threading.Thread(target=milter.main, daemon=True)
        running.start()
        while running.is_alive() and not stop.wait(1):
            pass
    deadline = time.monotonic() + GRACE
    while time.monotonic() < deadline:
        time.sleep(0.1)
        if not callbacks.in_flight:
            time.sleep(0.1)  # The last reply is written after its callback returns.
            break


@contextlib.contextmanager
def _lent(listener: socket.socket) -> Iterator[None]:
    """Make libmilter accept from our socket. It only opens its own, so ours takes that one's place."""
    with tempfile.TemporaryDirectory() as folder:
        own = {socket.AF_INET: "inet:0@127.0.0.1", socket.AF_INET6: "inet6:0@::1"}
        milter.setconn(own.get(listener.family, f"unix:{folder}/unused"))
        os.close(descriptor := os.dup(listener.fileno()))  # The lowest free one, which libmilter gets next.
        milter.opensocket(True)
    os.dup2(listener.fileno(), descriptor)
    yield
    os.dup2(os.pipe()[0], descriptor)  # Never readable, so libmilter accepts no more.
    listener.close()
