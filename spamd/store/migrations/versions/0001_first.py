"""The first schema."""

from contextlib import suppress
from importlib import import_module
from uuid import uuid4

from alembic import op

from spamd.store import schema

revision = "spamd_0001"
down_revision = None


def upgrade() -> None:
    with suppress(ModuleNotFoundError):
        import_module("spamd.store.watching")
    schema.metadata.create_all(op.get_bind())
    op.bulk_insert(
        schema.head, [{"identity": uuid4().hex, "revision": 0, "position": 0, "correspondents": 0}]
    )
