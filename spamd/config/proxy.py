"""Settings of the SMTP proxy and of the spamc gateway."""

from spamd.config.section import Section


class Smtp(Section, frozen=True):
    #: Where the proxy hands mail on.
    next_hop: str | None = None


class Spamc(Section, frozen=True):
    pass
