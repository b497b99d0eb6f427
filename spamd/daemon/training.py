"""The trainer's process. While the database fails it says so, and tries again until it works."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event

import structlog

from spamd import metrics
from spamd.config import Settings
from spamd.imap.watcher import tidy
from spamd.learning.trainer import Timer, Trainer
from spamd.model.learner import Learner
from spamd.store.database import Database, StoreError
from spamd.store.ledger import Ledger

POLL_SECONDS = 0.2
RETRY_SECONDS = 1
REPEAT_FAILURE_SECONDS = 60
CHORES_SECONDS = 2
TIDY_SECONDS = 3600


class _Alarm:
    """Shows a failure for as long as it lasts, without flooding the log."""

    def __init__(self) -> None:
        self.cause, self._repeat = "", Timer()

    def sound(self, error: Exception) -> None:
        metrics.STORE_UP.set(0)
        if repr(error) != self.cause or self._repeat.is_due():
            metrics.failed("trainer", error)
            self._repeat.wait(REPEAT_FAILURE_SECONDS)
        self.cause = repr(error)

    def clear(self) -> None:
        metrics.STORE_UP.set(1)
        if self.cause:
            structlog.get_logger().info("store recovered")
        self.cause = ""


def follow(settings: Callable[[], Settings], publish: Callable[[Learner], None], stop: Event) -> None:
    """The daemon's loop. `publish` must copy what it needs before it returns. Never raises."""
    trainer, alarm, chores, tidying = None, _Alarm(), Timer(), Timer()
    while not stop.is_set():
        try:
            trainer = trainer or Trainer(Ledger(Database.open(settings())), publish)
            trainer.ledger.database.settings = settings()
            before, busy = id(trainer.live), trainer.step()
            if chores.is_due() or id(trainer.live) != before:  # A rebuilt model is saved at once.
                try:
                    trainer.do_chores()
                    if not settings().imap.accounts and tidying.is_due():
                        tidying.wait(TIDY_SECONDS)
                        tidy(trainer.ledger.database)
                finally:  # Lessons can often be read, and learned, while nothing can be written.
                    chores.wait(CHORES_SECONDS)
                alarm.clear()
                trainer.unload()
            stop.wait(0 if busy else POLL_SECONDS)
        except Exception as error:  # noqa: BLE001
            alarm.sound(error)
            stop.wait(RETRY_SECONDS)
    if trainer:
        with trainer.ledger.database, suppress(StoreError):  # The next start learns the rest again.
            if trainer.live and not alarm.cause:
                trainer.live.save()
