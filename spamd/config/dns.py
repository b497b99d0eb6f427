"""Settings of the DNS lookups behind the sender checks."""

from spamd.config.section import Section


class Dns(Section, frozen=True):
    pass
