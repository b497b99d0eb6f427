"""How the store fails. No message holds a password or anything from mail."""

from spamd.errors import SpamdError


class StoreError(SpamdError):
    """The database cannot be used just now. A transaction that raises this has changed nothing."""


class DamagedError(StoreError):
    """The database's contents are corrupt."""


class RefusedError(StoreError):
    """The database is another program's, or a newer release's. Waiting will not mend that."""
