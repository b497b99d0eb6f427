"""Frozen, validated settings: one TOML file, then the environment, then the command line."""

import os
from pathlib import Path

from msgspec import field

from spamd.config.daemon import Daemon, Listen
from spamd.config.dns import Dns
from spamd.config.feedback import Feedback
from spamd.config.history import History
from spamd.config.imap import Imap
from spamd.config.model import Model, Thresholds
from spamd.config.proxy import Smtp, Spamc
from spamd.config.section import Section
from spamd.config.site import Exempt, Outgoing, Site
from spamd.config.store import Store
from spamd.config.web import Web

SERVICE_CONFIG = Path("/etc/spamd-milter/spamd.toml")
SERVICE_DATA = Path("/var/lib/spamd-milter")


def _default_data() -> Path:
    if SERVICE_DATA.is_dir():
        return SERVICE_DATA
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "spamd-milter"


class Settings(Section, frozen=True):
    #: The folder that holds `spamd.db`.
    data: Path = field(default_factory=_default_data)
    listen: Listen = field(default_factory=Listen)
    daemon: Daemon = field(default_factory=Daemon)
    model: Model = field(default_factory=Model)
    thresholds: Thresholds = field(default_factory=Thresholds)
    site: Site = field(default_factory=Site)
    dns: Dns = field(default_factory=Dns)
    exempt: Exempt = field(default_factory=Exempt)
    outgoing: Outgoing = field(default_factory=Outgoing)
    store: Store = field(default_factory=Store)
    history: History = field(default_factory=History)
    feedback: Feedback = field(default_factory=Feedback)
    imap: Imap = field(default_factory=Imap)
    smtp: Smtp = field(default_factory=Smtp)
    spamc: Spamc = field(default_factory=Spamc)
    web: Web = field(default_factory=Web)

    @property
    def lock_file(self) -> Path:
        """The running daemon holds a lock on it."""
        return self.data / "spamd.lock"

    def __post_init__(self) -> None:
        if self.listen.smtp and not self.smtp.next_hop:
            raise ValueError("the SMTP proxy needs a next hop: set `smtp.next_hop`, or give --next-hop")
        if self.smtp.next_hop and self.smtp.next_hop.address == self.listen.smtp:
            raise ValueError("`smtp.next_hop` is the proxy's own address: name the server behind it")
        if self.exempt.senders and not (self.dns.enabled or self.site.authserv_ids):
            raise ValueError("`exempt.senders` needs `dns.enabled` or `site.authserv_ids`, to prove a sender")
