"""The allow and block entries. The history makes its own tables."""

import sqlalchemy as sa
from alembic import op

revision = "spamd_0002"
down_revision = "spamd_0001"


def upgrade() -> None:
    op.create_table(
        "list_entries",
        sa.Column("sender", sa.Text, primary_key=True),
        sa.Column("scope", sa.Text, primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("networks", sa.Text, nullable=False),
        sa.Column("reject", sa.Boolean, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("expires", sa.DateTime),
        sa.Column("added", sa.DateTime, nullable=False),
    )
    op.create_table(
        "list_revision", sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False)
    )
