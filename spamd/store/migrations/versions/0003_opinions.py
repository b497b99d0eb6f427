"""Users' opinions, preferences and addresses, and the sender of each lesson."""

from contextlib import suppress

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Double, LargeBinary, String, Text, text

from spamd.store.errors import DamagedError
from spamd.store.excerpts import decode, sender_keys

revision = "spamd_0003"
down_revision = "spamd_0002"


def upgrade() -> None:
    op.create_table(
        "registers", Column("name", Text, primary_key=True), Column("value", BigInteger, nullable=False)
    )
    op.create_table(
        "opinions",
        Column("digest", LargeBinary, primary_key=True),
        Column("teacher", Text, primary_key=True),
        Column("label", String(16), primary_key=True),
        Column("source", String(16), nullable=False),
        Column("made", DateTime, nullable=False),
        Column("arrived", DateTime),
        Column("sender", BigInteger, nullable=False),
        Column("signature", LargeBinary, nullable=False),
        Column("score", Double),
        Column("weight", Double, nullable=False),
        Column("need", Double, nullable=False),
        Column("surprise", Double, nullable=False),
        Column("state", String(16), nullable=False),
        Column("reason", String(16)),
        Column("batch", BigInteger),
    )
    op.create_index("opinions_in_order", "opinions", ["made"])
    op.create_index("opinions_by_teacher", "opinions", ["teacher"])
    op.create_index("opinions_by_batch", "opinions", ["batch"])
    op.create_table(
        "opinion_excerpts",
        Column("digest", LargeBinary, primary_key=True),
        Column("mail", LargeBinary, nullable=False),
    )
    op.create_table(
        "preferences",
        Column("teacher", Text, primary_key=True),
        Column("digest", LargeBinary, primary_key=True),
        Column("sender", Text, nullable=False),
        Column("label", String(16), nullable=False),
        Column("network", Text, nullable=False),
        Column("unproven", Boolean, nullable=False),
        Column("made", DateTime, nullable=False),
    )
    op.create_table(
        "own_addresses",
        Column("teacher", Text, primary_key=True),
        Column("address", Text, primary_key=True),
        Column("certain", Boolean, nullable=False),
        Column("seen", DateTime, nullable=False),
    )
    _note_senders()


def _note_senders() -> None:
    for name in ("sender", "domain"):
        op.add_column("excerpts", Column(name, BigInteger))
    connection, rows = op.get_bind(), []
    for digest, packed in connection.execute(text("SELECT digest, mail FROM excerpts")):
        with suppress(DamagedError):  # It is named when it is next learned.
            rows.append({"digest": digest, **sender_keys(decode(packed).sender)})
    if rows:
        connection.execute(
            text("UPDATE excerpts SET sender = :sender, domain = :domain WHERE digest = :digest"), rows
        )
    for name in ("sender", "domain"):
        op.create_index(f"excerpts_by_{name}", "excerpts", [name, "digest"])
