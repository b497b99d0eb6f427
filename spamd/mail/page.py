# cython: infer_types=True
"""What a reader gets from one part of a message."""

from collections.abc import Sequence

import msgspec

from spamd.mail import links
from spamd.mail.marks import without_armour
from spamd.mail.spaces import squeezed

#: The characters of one text or HTML part that are read.
MAX_BODY = 400_000


class Page(msgspec.Struct, frozen=True):
    #: With single spaces for all white space.
    text: str = ""
    #: Each as `scheme://host`.
    links: Sequence[str] = ()
    #: The origins of style sheets, fonts and icons.
    resources: Sequence[str] = ()
    #: How many characters are hidden.
    hidden: int = 0
    deceptive_links: int = 0
    oddities: Sequence[str] = ()


def read_plain(text: str) -> Page:
    text = tidy(ends_and_middle(text, MAX_BODY))
    return Page(text, links.in_text(text))


def tidy(text: str) -> str:
    """Without PGP armour, invisible characters and runs of white space."""
    return squeezed(without_armour(text))


def ends_and_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    third = limit // 3 - 1
    middle = (len(text) - third) // 2
    return " ".join((text[:third], text[middle : middle + third], text[-third:]))
