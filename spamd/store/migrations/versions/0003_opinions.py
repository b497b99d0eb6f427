"""Users' opinions: their preferences, their records, and the held batches."""

revision = "spamd_0003"
down_revision = "spamd_0002"


def upgrade() -> None:
    pass
