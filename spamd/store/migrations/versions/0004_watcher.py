"""What the watcher keeps of folders and recalls."""

revision = "spamd_0004"
down_revision = "spamd_0003"


def upgrade() -> None:
    pass
