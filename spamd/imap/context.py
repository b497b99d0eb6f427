"""What the accounts of one daemon share. The history may have gaps: its failure costs no lesson."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from spamd import metrics
from spamd.config import Settings
from spamd.imap.outcome import CurrentScore
from spamd.store.database import Database, StoreError
from spamd.store.history import actions, search
from spamd.store.history.database import History
from spamd.store.history.record import Record


@dataclass
class WatchContext:
    settings: Settings
    database: Database
    #: The name under which this daemon holds its leases.
    holder: str
    current_score: CurrentScore
    accounts: int = 1

    @cached_property
    def history(self) -> History:
        return History.open(self.settings)

    def note(self, done: Iterable[actions.UserAction]) -> None:
        try:
            if done := list(done):
                actions.note(self.history, done)
        except StoreError as error:
            metrics.failed("watcher", error)

    def records(self, digests: Collection[bytes]) -> dict[bytes, list[Record]]:
        try:
            return search.by_digests(self.history, digests) if digests else {}
        except StoreError as error:
            metrics.failed("watcher", error)
            return {}

    def close(self) -> None:
        self.database.close()
        if history := vars(self).pop("history", None):
            history.close()
