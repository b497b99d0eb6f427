"""Records for the history's tests."""

import random
from datetime import UTC, datetime, timedelta

from spamd.labels import Verdict
from spamd.store.history.record import Record
from spamd.store.history.search import Search, every

NOW = datetime.now(UTC)


def in_order(history):
    return list(every(history, Search()))[::-1]


def record(number=0, **fields):
    made = random.Random(number)
    defaults = {
        "time": NOW - timedelta(hours=12) + timedelta(seconds=number),
        "verdict": Verdict.HAM,
        "score": 0.1,
        "queue_id": f"Q{number:09X}",
        "client": "192.0.2.1",
        "sender": f"sender{number}@example.net",
        "recipients": ("alice@example.org",),
        "subject": f"Message {number}.",
        "message_id": f"{number}@mail.example.net",
        "digest": made.randbytes(16),
        "signature": made.randbytes(32),
    }
    return Record(**defaults | fields)
