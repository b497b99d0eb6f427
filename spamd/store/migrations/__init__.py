"""Alembic's migrations, named spamd_0001, spamd_0002 and so on."""

import re
from pathlib import Path

from sqlalchemy import Connection

from spamd.store import schema


def is_older(version: str | None) -> bool:
    return bool(version and re.fullmatch(r"spamd_\d{4}", version) and version < schema.VERSION)


def upgrade(connection: Connection) -> None:
    """Migrate within the connection's transaction."""
    # Slow to import, and seldom needed.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
