"""Mail addresses and domains as people type or paste them, in the one spelling that we compare."""

import re
from typing import Self

from spamd.mail.domains import in_ascii

# A list of several addresses is left as it is, so that it is refused and not cut down to its last.
_NAMED = re.compile(r"(?![^<]*@\S*[,;])[^<>]*<([^<>]*)>")
_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.){0,20}(?!\d+$)[a-z0-9_-]{1,63}")
_USER = re.compile(r'[^\s<>@,;*?"]{1,64}')


def unwrapped(text: str) -> str:
    """`Ann <mailto:Ann@Example.org>;` gives `ann@example.org`, and `*@example.org` loses its star."""
    text = text.strip().rstrip(",;")
    name = named[1] if (named := _NAMED.fullmatch(text)) else text
    return re.sub(r"^(mailto:|\*(?=[@.]))", "", name.strip().strip("'\"").lower())


def is_user(name: str) -> bool:
    return bool(_USER.fullmatch(name)) and name.isprintable()


def address_or_domain(name: str) -> str | None:
    """With its domain in ASCII. None if an unwrapped name is neither."""
    user, at, domain = name.rpartition("@")
    domain = domain.removesuffix(".") if domain.isascii() or "/" in domain else in_ascii(domain)
    return f"{user}{at}{domain}" if _DOMAIN.fullmatch(domain) and (not at or is_user(user)) else None


class Domain(str):
    """A mail domain: ` @Example.org. ` is `example.org`."""

    def __new__(cls, text: str) -> Self:
        name = address_or_domain(unwrapped(text).lstrip("@."))
        if not name or "@" in name:
            raise ValueError(f"{text!r} is not a domain: write one such as example.org")
        return super().__new__(cls, name)


class MailAddress(str):
    def __new__(cls, text: str) -> Self:
        name = address_or_domain(unwrapped(text))
        if not name or "@" not in name:
            raise ValueError(f"{text!r} is not an address: write one such as alice@example.org")
        return super().__new__(cls, name)


class AddressOrDomain(str):
    """`abuse@` stands for that name in every domain."""

    def __new__(cls, text: str) -> Self:
        name = unwrapped(text).removeprefix("@")
        if not (found := name if name.endswith("@") and is_user(name[:-1]) else address_or_domain(name)):
            raise ValueError(
                f"{text!r} is not one address or one domain: write alice@example.org or example.org"
            )
        return super().__new__(cls, found)
