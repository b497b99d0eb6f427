"""The one entry for what users do with their mail. Each function joins the caller's transaction."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from spamd.learning.opinion import Opinion
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Vote


def consider(database: Database, user: str, opinions: Sequence[Opinion], now: datetime | None = None) -> None:
    """Bind the user, and teach, keep or hold each opinion."""
    Ledger(database).teach(
        [
            Vote(one.digest, one.mail, one.label, one.source, user, one.arrived)
            for one in sorted(opinions, key=lambda one: one.digest)
            if one.teaches
        ]
    )


def withdraw(database: Database, user: str, digest: bytes) -> bool:
    """Take back all that the user said of a message, and say whether there was anything."""
    return Ledger(database).withdraw(digest, user)


def note_deliveries(
    database: Database, user: str, headers: Mapping[bytes, bytes], now: datetime | None = None
) -> None:
    """Learn the user's addresses from the headers, by digest, of mail that turned up in their account."""
