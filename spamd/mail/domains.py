"""Finds the domains in addresses and links, and who registered them."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

#: Captures the start of a link, up to the end of its host.
ORIGIN = r"""(https?://[^\s/?#"'<>()\[\]\\,;]{1,150})"""

_AFTER_AT = re.compile(r"@([\w.-]+)")


def of_address(field: str) -> str:
    """The registered domain of the last address in a header field, or nothing."""
    host = _AFTER_AT.match(field, field.rfind("@"))
    return registered(host[1]) if host else ""


@lru_cache(maxsize=4096)
def of_link(origin: str) -> str:
    return registered(origin.rpartition("/")[2].rpartition("@")[2].partition(":")[0])


@lru_cache(maxsize=4096)
def registered(host: str) -> str:
    """`mail.example.co.uk` gives `example.co.uk`. An IP address stays whole."""
    host = host.lower().rstrip(".")
    return host if host[-1:].isdigit() else _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)
