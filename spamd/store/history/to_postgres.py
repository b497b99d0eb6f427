"""Takes the history along when a site moves from SQLite to PostgreSQL."""

from pathlib import Path

from msgspec.structs import replace

from spamd.config import Settings
from spamd.store import sqlite
from spamd.store.database import copy_tables
from spamd.store.history import blocks, tables
from spamd.store.history.database import FILE_NAME, History


def copy_history(settings: Settings, restored: Path) -> bool:
    """Copy the history that lies beside a `spamd.db`, and say whether it did. It replaces no record."""
    if not (
        settings.store.url and restored.name == sqlite.FILE_NAME and restored.with_name(FILE_NAME).exists()
    ):
        return False
    on_sqlite = replace(settings, data=restored.parent, store=replace(settings.store, url=None))
    with (
        History.open(on_sqlite) as old,
        History.open(settings) as new,
        old.read() as reader,
        new.write() as writer,
    ):
        if is_empty := not blocks.last_id(writer):
            copy_tables(tables.metadata, reader, writer)
    return is_empty
