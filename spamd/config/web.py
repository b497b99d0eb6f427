"""Settings of the web console."""

from spamd.config.section import Section


class Web(Section, frozen=True):
    pass
