"""Settings of the web console."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from msgspec import Meta

from spamd.config.section import Section


class PublicUrl(str):
    """Where people open the console, such as `https://mail.example.org/spamd`."""

    host: str
    path: str
    is_tls: bool

    def __new__(cls, text: str) -> Self:
        parts = urlsplit(text.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
            raise ValueError(f"{text!r} is not a web address: write https://mail.example.org/spamd")
        self = super().__new__(cls, text.strip())
        self.host, self.path, self.is_tls = parts.hostname, parts.path.rstrip("/"), parts.scheme == "https"
        return self


class Web(Section, frozen=True):
    #: The console's address behind a proxy. Unset, it answers only to `localhost` and its own IP address.
    url: PublicUrl | None = None
    #: Minutes without a click after which a login ends.
    idle_minutes: Annotated[float, Meta(gt=0)] = 60.0
    #: Hours after which a login ends, even if it is in use.
    login_hours: Annotated[float, Meta(gt=0)] = 12.0
