"""Settings of the IMAP watcher, and of what it teaches."""

from spamd.config.section import Section


class Feedback(Section, frozen=True):
    pass


class Imap(Section, frozen=True):
    pass
