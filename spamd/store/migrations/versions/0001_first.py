"""The first schema."""

from typing import Any
from uuid import uuid4

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Date, DateTime, Double, LargeBinary, String, Text

revision = "spamd_0001"
down_revision = None

WORD = String(16)


def _table(
    name: str, key: dict[str, Any], required: dict[str, Any], *optional: Column[Any], **how: Any
) -> Any:
    return op.create_table(
        name,
        *(Column(column, kind, primary_key=True, autoincrement=False) for column, kind in key.items()),
        *(Column(column, kind, nullable=False) for column, kind in required.items()),
        *optional,
        **how,
    )


def upgrade() -> None:
    _ledger()
    _watcher()


def _ledger() -> None:
    counters = ("revision", "position", "correspondents")
    head = _table("head", {"identity": Text}, dict.fromkeys(counters, BigInteger))
    op.bulk_insert(head, [{"identity": uuid4().hex, **dict.fromkeys(counters, 0)}])
    digest, vote = {"digest": LargeBinary}, {"label": WORD, "source": WORD, "taught": DateTime}
    _table(
        "lessons",
        digest,
        {"position": BigInteger, **vote, "teacher": Text, "arrived": DateTime, "known_sender": Boolean},
        Column("score", Double),
    )
    op.create_index("lessons_in_order", "lessons", ["position"], unique=True)
    op.create_index("lessons_by_label", "lessons", ["label", "source"])
    _table("excerpts", digest, {"mail": LargeBinary})
    _table("votes", {**digest, "teacher": Text}, vote)
    _table("tombstones", digest, {"forgotten": DateTime})
    _table("correspondents", {"hash": BigInteger}, {"first_written": DateTime, "last_written": DateTime})
    _table("tallies", {"day": Date, "verdict": WORD}, {"messages": BigInteger})
    _table(
        "saved_model",
        {"version": Text},
        {"revision": BigInteger, "position": BigInteger, "state": LargeBinary},
    )


def _watcher() -> None:
    account = {"name": Text, "server": Text}
    _table(
        "watched_accounts",
        account,
        {
            "listed": Boolean,
            "held_until": DateTime,
            "state": WORD,
            "held_back": BigInteger,
            "revision": BigInteger,
        },
        Column("holder", Text),
        Column("error", Text),
        Column("last_pass", DateTime),
        Column("last_held_back", DateTime),
    )
    _table("watched_mail", {**account, "key": LargeBinary}, {"value": LargeBinary}, sqlite_with_rowid=False)
