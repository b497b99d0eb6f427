"""The history, its daily counts, and the allow and block entries."""

revision = "spamd_0002"
down_revision = "spamd_0001"


def upgrade() -> None:
    pass
