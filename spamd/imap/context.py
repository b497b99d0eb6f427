"""What the accounts of one daemon share. The history may have gaps: its failure costs no lesson."""

from dataclasses import dataclass
from functools import cached_property

from spamd.config import Settings
from spamd.imap.outcome import CurrentScore
from spamd.store.database import Database
from spamd.store.history.best_effort import BestEffortHistory


@dataclass
class WatchContext:
    settings: Settings
    database: Database
    #: The name under which this daemon holds its leases.
    holder: str
    current_score: CurrentScore
    accounts: int = 1

    @cached_property
    def history(self) -> BestEffortHistory:
        return BestEffortHistory(self.settings)

    def close(self) -> None:
        self.database.close()
        self.history.close()
