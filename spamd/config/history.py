"""Settings of the history of verdicts."""

from spamd.config.section import Section


class History(Section, frozen=True):
    pass
