"""Senders' standing, and what the site has sent."""

revision = "spamd_0005"
down_revision = "spamd_0004"


def upgrade() -> None:
    pass
