"""When each account is polled, and on how many connections.

Each server has connections of its own, so one that hangs holds up no other. Where they suffice, every
account stays connected under IDLE. Otherwise the accounts take turns, and those that are new or failing
get at most half of the connections. Each poll runs on a thread of its own.
"""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from threading import Event, Thread

import structlog

from spamd import metrics
from spamd.config.imap import Imap
from spamd.errors import SpamdError
from spamd.imap.login import LoginRefusedError
from spamd.imap.mailbox import Mailbox
from spamd.imap.session import connect
from spamd.store.watching import Health, State

#: The first and the longest pause after a failure, in seconds. Servers ban those who keep failing to log in.
_BACK_OFF, _BACK_OFF_FROM_LOGIN = (1, 60), (5, 900)
#: A client's move can be several commands, so a change is followed by passes at growing intervals.
_FOLLOW_UP = 0.5
#: A server that keeps ending IDLE at once, with nothing to show for it, is asked less and less often.
_TOO_SOON, _LEAST_REST = 0.25, 0.02

log = structlog.get_logger()


class AccountPoller:
    """Polls one account. `ended` is set after each poll."""

    def __init__(self, mailbox: Mailbox, ended: Event) -> None:
        self.mailbox, self.health = mailbox, Health()
        self.due, self.busy = time.monotonic(), False
        #: Stay connected after a pass.
        self.idles = False
        self.cancelled, self._ended = Event(), ended
        self._failures = 0

    def start(self) -> None:
        self.busy = True
        Thread(target=self._poll, daemon=True).start()

    def _poll(self) -> None:
        imap = self.mailbox.context.settings.imap
        self.due = time.monotonic() + imap.interval
        try:
            self._watch(imap)
        except Exception as error:  # noqa: BLE001
            if not self.cancelled.is_set():
                self._fail(error)
        finally:
            self.busy = False
            self._ended.set()

    def _watch(self, imap: Imap) -> None:
        with connect(self.mailbox.account, imap.timeout) as session:
            pause, rest = imap.interval, _LEAST_REST
            while not self.cancelled.is_set():
                changed = self.mailbox.sync(session)
                self._succeed()
                if not self.idles:
                    return
                pause = min(_FOLLOW_UP if changed else pause * 2, imap.interval)
                began = time.monotonic()
                self.mailbox.wait(session, pause, self.cancelled)
                false_alarm = not changed and time.monotonic() - began < _TOO_SOON
                rest = min(rest * 2, imap.interval) if false_alarm else _LEAST_REST
                self.cancelled.wait(rest)

    def _succeed(self) -> None:
        if self._failures:
            key = self.mailbox.account.key
            log.info("account recovered", user=key.name, server=key.server)
        self.health, self._failures = Health(State.WATCHING, None, datetime.now(UTC)), 0

    def _fail(self, error: Exception) -> None:
        key = self.mailbox.account.key
        text = str(error) if isinstance(error, SpamdError) else f"{type(error).__name__}: see the log"
        if text == self.health.error:
            metrics.ERRORS.labels("watcher").inc()
        else:
            metrics.failed("watcher", error, user=key.name, server=key.server)
        first, longest = _BACK_OFF_FROM_LOGIN if isinstance(error, LoginRefusedError) else _BACK_OFF
        self.due = time.monotonic() + min(first * 2 ** min(self._failures, 10), longest)
        self._failures += 1
        self.health = self.health._replace(state=State.FAILING, error=text)


def choose_idlers(pollers: list[AccountPoller], connections: int) -> None:
    """Choose which of one server's accounts stay connected: all that fit, or some named in the config."""
    named = [poller for poller in pollers if poller.mailbox.account.table.user]
    idling = set(pollers if len(pollers) <= connections else named[: connections // 2])
    for poller in pollers:
        poller.idles = poller in idling


def start_due(pollers: list[AccountPoller], leaving: Iterable[AccountPoller], connections: int) -> None:
    """Start the polls of one server that are due, as far as its connections allow."""
    now = time.monotonic()
    busy = [poller for poller in pollers if poller.busy]
    free = connections - len(busy) - sum(poller.busy for poller in leaving)
    turns = connections - sum(poller.idles for poller in pollers)
    spare = max(turns // 2, 1) - sum(map(_is_new_or_failing, busy))
    due = [poller for poller in pollers if not poller.busy and poller.due <= now]
    for poller in sorted(due, key=lambda poller: (not poller.idles, poller.due)):
        if free <= 0:
            break
        if not _is_new_or_failing(poller) or spare > 0:
            free, spare = free - 1, spare - _is_new_or_failing(poller)
            poller.start()


def _is_new_or_failing(poller: AccountPoller) -> bool:
    return not poller.idles and poller.health.state is not State.WATCHING
