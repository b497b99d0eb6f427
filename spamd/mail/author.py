# cython: language_level=3
"""Who a mail says that it is from, and where it sends its reader."""

import re

from spamd.mail import domains
from spamd.mail.parse import Mail

_WORD = re.compile(r"\w{3,}")


class Author:
    __slots__ = ("brand", "domain", "fits", "linked", "mailbox", "name", "name_words", "suffix")

    def __init__(self, mail: Mail) -> None:
        self.mailbox, _, host = mail.sender.rpartition("@")
        self.domain = domains.registered(host)
        #: `example.co.uk` has the brand `example` and the suffix `co.uk`.
        self.brand, _, self.suffix = self.domain.partition(".")
        #: The display name, in lower case.
        self.name = mail.fields.get("from", "").rpartition("<")[0].strip(' "').lower()
        self.name_words: list[str] = _WORD.findall(self.name)
        #: Whether the display name and the domain have a word in common.
        self.fits = self.brand in self.name.replace(" ", "") or any(
            one in self.brand for one in self.name_words
        )
        #: The registered domains of the links.
        self.linked = {domains.of_link(link) for link in mail.links}


def has_name(text: str, brand: str) -> bool:
    """`Big Shop` names `bigshop`."""
    return brand in text or brand in text.replace(" ", "")
