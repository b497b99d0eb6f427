"""Settings that describe the site, and the mail that it wants left alone."""

import re
from typing import Self

from spamd.config.section import Network, Section


class Domain(str):
    """A mail domain, however it was typed: ` @Example.org. ` is `example.org`."""

    def __new__(cls, text: str) -> Self:
        name = text.strip().lower().removeprefix("@").removeprefix("*.").strip(".")
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
            raise ValueError(f"{text!r} is not a domain: write one such as example.org")
        return super().__new__(cls, name)


class PersonName(str):
    def __init__(self, text: str) -> None:
        if not re.search(r"\w", text):
            raise ValueError(f'{text!r} is not a name: write one such as "First Last"')


class Site(Section, frozen=True):
    #: The site's own mail domains.
    domains: tuple[Domain, ...] = ()
    #: The names of the people whom fraud imitates, such as "First Last".
    protected_names: tuple[PersonName, ...] = ()
    #: The servers that pass outside mail on to the site. The sender is the client before them.
    relays: tuple[Network, ...] = ()
    #: Addresses that get only spam. Mail to them is learned as spam.
    traps: tuple[str, ...] = ()
    #: The authserv-ids with which the site's own servers sign Authentication-Results. No other is believed.
    authserv_ids: tuple[str, ...] = ()


class Exempt(Section, frozen=True):
    #: Mail from clients in these networks is `allowed`.
    networks: tuple[Network, ...] = ()
    #: Mail that is only for these addresses or domains is `allowed`.
    recipients: tuple[str, ...] = ()
    #: Mail From these addresses or domains is `allowed`, if the site's Authentication-Results vouches for it.
    senders: tuple[str, ...] = ()


class Outgoing(Section, frozen=True):
    #: Defer a login's mail for as long as it looks hijacked: spammy, or far more than it usually sends.
    defer: bool = False
