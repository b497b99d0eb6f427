"""Finds the domains in addresses and links, in one spelling, and who registered them."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList
from turbohtml.extract import normalize_url

MAX_HOST = 253

_AFTER_AT = re.compile(r"@([\w.-]+)")
_ORDINARY = re.compile(r"(?:[a-z0-9_-]++\.)*[a-z][a-z0-9-]*+")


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
    host = host.lower().rstrip(".") if host.isascii() else in_ascii(host)
    return host if host[-1:].isdigit() else _suffixes().privatesuffix(host) or host


def has_known_suffix(host: str) -> bool:
    return host.endswith(".example") or bool(_suffixes().privatesuffix(host, accept_unknown=False))


def in_ascii(host: str) -> str:
    """As a browser looks it up: `Bücher.example` gives `xn--bcher-kva.example`. Nothing if it would not."""
    if not (host.isascii() and _ORDINARY.fullmatch(host)):
        try:
            host = normalize_url(f"http://{host}/").split("/")[2].rstrip(".")
        except ValueError:
            return ""
    return host[-MAX_HOST:]


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
