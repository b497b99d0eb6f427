"""Finds the domains in addresses and links, and who registered them."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

_AFTER_AT = re.compile(r"@([\w.-]{1,253})")
_HOST = re.compile(r"//(?:[^/?#@\\]*@)?([\w.%-]{1,253})")


def of_address(field: str) -> str:
    """The registered domain of the last address in a header field, or nothing."""
    host = _AFTER_AT.match(field, field.rfind("@"))
    return registered(host[1]) if host else ""


def of_link(url: str) -> str:
    host = _HOST.search(url)
    return registered(host[1]) if host else ""


@lru_cache(maxsize=4096)
def registered(host: str) -> str:
    """`mail.example.co.uk` gives `example.co.uk`. An IP address stays whole."""
    host = host.lower()
    return host if host[-1:].isdigit() else _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)
