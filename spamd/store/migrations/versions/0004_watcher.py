"""Recalls, the samples whose mail was deleted, and how far the watcher's jobs have got."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, LargeBinary, String, Text

revision = "spamd_0004"
down_revision = "spamd_0003"


def upgrade() -> None:
    op.create_table(
        "recalls",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("digest", LargeBinary, nullable=False),
        Column("automatic", Boolean, nullable=False),
        Column("taught", Boolean, nullable=False),
        Column("made", DateTime, nullable=False),
        Column("undone", DateTime),
    )
    op.create_table(
        "recalled_mail",
        Column("recall", BigInteger, primary_key=True, autoincrement=False),
        Column("name", Text, primary_key=True),
        Column("server", Text, primary_key=True),
        Column("folder", Text, primary_key=True),
        Column("uid", BigInteger, primary_key=True, autoincrement=False),
        Column("key", LargeBinary, nullable=False),
        Column("digest", LargeBinary, nullable=False),
        Column("received", DateTime, nullable=False),
    )
    op.create_table(
        "own_moves",
        Column("name", Text, primary_key=True),
        Column("server", Text, primary_key=True),
        Column("key", LargeBinary, primary_key=True),
        Column("side", String(16), primary_key=True),
        Column("made", DateTime, nullable=False),
    )
    op.create_table(
        "deleted_samples",
        Column("teacher", Text, primary_key=True),
        Column("digest", LargeBinary, primary_key=True),
    )
    op.create_table(
        "watcher_jobs",
        Column("name", Text, primary_key=True),
        Column("position", BigInteger, nullable=False),
    )
