"""Settings that describe the site, and the mail that it wants left alone."""

import re

from spamd.config.section import Network, Section
from spamd.config.typed import AddressOrDomain, Domain, MailAddress


class PersonName(str):
    def __init__(self, text: str) -> None:
        # Every word of it must be in a sender's name, so an address or a second name would match nothing.
        if not re.search(r"\w", text) or re.search(r"[;@<>]|\w +\w.*,.*\w +\w", text):
            raise ValueError(f'{text!r} is not one name: write it as "First Last", with no address')


class Site(Section, frozen=True):
    #: The site's own mail domains.
    domains: tuple[Domain, ...] = ()
    #: The names of the people whom fraud imitates, such as "First Last".
    protected_names: tuple[PersonName, ...] = ()
    #: The servers that pass outside mail on to the site. The sender is the client before them.
    relays: tuple[Network, ...] = ()
    #: Addresses that get only spam. Mail to them is learned as spam.
    traps: tuple[MailAddress, ...] = ()
    #: The authserv-ids with which the site's own servers sign Authentication-Results. No other is believed.
    authserv_ids: tuple[str, ...] = ()


class Exempt(Section, frozen=True):
    #: Mail from clients in these networks is `allowed`.
    networks: tuple[Network, ...] = ()
    #: Mail that is only for these addresses or domains is `allowed`.
    recipients: tuple[AddressOrDomain, ...] = ()
    #: Mail From these addresses or domains is `allowed`, if it is authenticated.
    senders: tuple[AddressOrDomain, ...] = ()


class Outgoing(Section, frozen=True):
    #: Defer a login's mail for as long as it looks hijacked: spammy, or far more than it usually sends.
    defer: bool = False
