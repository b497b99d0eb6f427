"""Senders' standing, and what the site has sent."""

from alembic import op
from sqlalchemy import BigInteger, Column, Date, DateTime, Integer, String, Text

revision = "spamd_0005"
down_revision = "spamd_0004"


def upgrade() -> None:
    op.create_table(
        "sightings",
        Column("hash", BigInteger, primary_key=True, autoincrement=False),
        Column("kind", String(16), primary_key=True),
        Column("name", Text, nullable=False),
        Column("first_day", Date, nullable=False),
        Column("last_day", Date, nullable=False),
        Column("days", Integer, nullable=False),
        Column("number", BigInteger, nullable=False),
    )
    op.create_index("sightings_in_order", "sightings", ["number"])
    op.create_table(
        "outgoing",
        Column("period", DateTime, primary_key=True),
        Column("login", Text, primary_key=True),
        Column("messages", BigInteger, nullable=False),
        Column("recipients", BigInteger, nullable=False),
        Column("spam", BigInteger, nullable=False),
    )
