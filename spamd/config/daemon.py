"""Settings of the daemon: where it listens, and how it runs."""

import os
from typing import Annotated, Literal

from msgspec import Meta, field

from spamd.config.section import Address, Section

GATEWAYS = ("milter", "smtp", "spamc")
DEFAULT_MILTER = Address("inet:127.0.0.1:8894")
DEFAULT_METRICS = Address("inet:127.0.0.1:9894")


class Listen(Section, frozen=True):
    #: The milter, for Postfix and Sendmail.
    milter: Address | None = None
    #: The SMTP and LMTP proxy.
    smtp: Address | None = None
    #: SpamAssassin's protocol, for Exim and spamc.
    spamc: Address | None = None
    #: HTTP, for /metrics and /health.
    metrics: Address | None = None
    #: HTTP, for the web console. Unset, it is off.
    web: Address | None = None
    #: The group that may use the unix sockets. Unset, they keep the group that their folder gives them.
    group: str | None = None

    def addresses(self) -> dict[str, Address]:
        """Return what to open: if no gateway is named, the milter and the metrics have their defaults."""
        chosen = {name: address for name in (*GATEWAYS, "metrics", "web") if (address := getattr(self, name))}
        if chosen.keys().isdisjoint(GATEWAYS):
            return {"milter": DEFAULT_MILTER, "metrics": DEFAULT_METRICS} | chosen
        return chosen


class Daemon(Section, frozen=True):
    #: Scoring processes. The default is one a core.
    workers: Annotated[int, Meta(ge=1, le=256)] = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    #: Seconds after which a message is accepted `unscored`.
    deadline: Annotated[float, Meta(gt=0, le=60)] = 5.0
    #: Score and log, but change and reject nothing.
    dry_run: bool = False
    #: The least severe events that are logged.
    log_level: Literal["debug", "info", "warning", "error"] = "info"
