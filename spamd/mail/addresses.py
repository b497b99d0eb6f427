"""Compares mail addresses as people mean them: in any case, and with or without a +detail."""

import re
from collections.abc import Iterable
from functools import lru_cache

from spamd.mail.domains import in_ascii


def bare(address: str) -> str:
    """`<Bob+x@Example.org>` gives `bob+x@example.org`."""
    return address.strip("<> ").lower()


@lru_cache(maxsize=4096)
def mailbox(address: str) -> tuple[str, str]:
    """Return the user, without any +detail, and the domain, in ASCII. A name with no @ has no domain."""
    user, at, domain = bare(address).rpartition("@")
    if not at:
        user, domain = domain, ""
    if not domain.isascii():
        domain = in_ascii(domain) or domain
    user = user.strip('"')
    return user.partition("+")[0] or user, domain.rstrip(".")


def canonical(address: str) -> str:
    user, domain = mailbox(address)
    return f"{user}@{domain}" if domain else user


def of_account(account: str, addresses: Iterable[str]) -> list[str]:
    """Those that are named like the account. An account with a bare name may be in any domain."""
    name, domain = mailbox(account)
    return [one for one in addresses if mailbox(one) == (name, domain or mailbox(one)[1])]


def with_parents(domain: str) -> list[str]:
    """`a.example.org` gives itself, `example.org` and `org`."""
    labels = domain.split(".") if domain else []
    return [".".join(labels[start:]) for start in range(len(labels))]


def mention_of(address: str) -> re.Pattern[str]:
    """Finds the whole address in text: with any +detail, and in the form that a bounce address gives it."""
    user, domain = map(re.escape, mailbox(address))
    plain = rf"(?<![\w.+-]){user}(?:\+[\w.=+-]*)?@{domain}(?![\w-]|\.\w)"
    return re.compile(rf"(?i){plain}|(?<![^\W_]){user}={domain}(?![^\W_])")
