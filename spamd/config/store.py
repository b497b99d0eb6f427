"""Settings of the database and of the ledger's size."""

from spamd.config.section import Section


class Store(Section, frozen=True):
    #: A PostgreSQL URL. Unset, the database is `spamd.db` in the data folder.
    url: str | None = None
