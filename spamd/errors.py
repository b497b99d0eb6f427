"""The one kind of error that is shown to people without a traceback."""


class SpamdError(Exception):
    """A failure that the postmaster can mend. Its text names the cause and the fix."""
