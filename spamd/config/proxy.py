"""Settings of the SMTP proxy and of the spamc gateway."""

import re
from typing import Annotated

from msgspec import Meta

from spamd.config.section import Address, Network, Section


class NextHop(str):
    """A server: `smtp://HOST:PORT` or `lmtp://HOST:PORT`, or on a unix socket `lmtp:///PATH`."""

    _FORM = re.compile(r"(?i)(?P<protocol>[sl]mtp)://(?:(?P<path>/.+)|(?P<inet>[^/]+:\d+)/?)")

    def __init__(self, text: str) -> None:
        match = self._FORM.fullmatch(text.strip())
        if not match:
            raise ValueError(
                f"{text!r} is not a next hop: write smtp://HOST:PORT, lmtp://HOST:PORT, "
                "or for a unix socket smtp:///PATH or lmtp:///PATH"
            )
        self.lmtp = match["protocol"].lower() == "lmtp"
        self.address = Address(f"unix:{match['path']}" if match["path"] else f"inet:{match['inet']}")


class Smtp(Section, frozen=True):
    #: Where the proxy hands mail on: smtp://HOST:PORT, lmtp://HOST:PORT or, for a unix socket, lmtp:///PATH.
    next_hop: NextHop | None = None
    #: The networks whose clients may use the proxy, besides loopback. List only your own mail servers.
    networks: tuple[Network, ...] = ()
    #: True if the sender is still waiting for our answer, so that `thresholds.reject` makes no bounce.
    before_queue: bool = False
    #: Seconds that the next hop may take to connect, to answer a command, or to read on.
    timeout: Annotated[float, Meta(gt=0, le=300)] = 30.0
    #: Seconds that the next hop may take to accept a whole message. Giving up early makes duplicates.
    delivery_timeout: Annotated[float, Meta(gt=0, le=600)] = 540.0


class Spamc(Section, frozen=True):
    #: The networks whose clients may ask, besides loopback.
    networks: tuple[Network, ...] = ()
    #: Let clients teach and forget with TELL. The protocol has no login, so any of them can pose as any user.
    allow_tell: bool = False
