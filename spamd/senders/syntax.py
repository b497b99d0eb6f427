"""Reads the structured header fields that the checks need, from their raw text and in linear time."""

import re

from spamd.mail.headers import values
from spamd.senders.authentication import ascii_domain

_SPECIAL = re.compile(r'\\.|["()]', re.DOTALL)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_IN_ANGLES = re.compile(r"<([^<>]*+)")
_DOMAIN = re.compile(r"@ ?([^\s@<>,;:\[\]]++)(?!@)")


def without_comments(text: str) -> str:
    """Put a space for each comment. Comments nest, and a bracket in quotes begins none."""
    if "(" not in text:
        return text
    kept, start, depth, quoted = [], 0, 0, False
    for special in _SPECIAL.finditer(text):
        if special[0] == '"' and not depth:
            quoted = not quoted
        elif special[0] == "(" and not quoted:
            if not depth:
                kept.append(text[start : special.start()])
            depth += 1
        elif special[0] == ")" and depth:
            depth -= 1
            start = special.end()
    return " ".join(kept if depth else [*kept, text[start:]])


def author_domains(head: bytes) -> list[str]:
    """Return the domain of each From address, once. Honest mail has one."""
    found: list[str] = []
    for field in values(head, "from"):
        bare = _QUOTED.sub("", without_comments(field))
        for mailbox in bare.split(","):
            found += _DOMAIN.findall(" ".join(_IN_ANGLES.findall(mailbox)) or mailbox)
        # An open quote or comment hides the address from a strict reader, but not from mail programs.
        found = found or _DOMAIN.findall(field.replace('"', " ").replace(")", " "))[-1:]
    return [domain for domain in map(ascii_domain, list(dict.fromkeys(found))[:100]) if domain]


def domain_of(address: str) -> str:
    """Return what follows the last @, or all of a bare domain."""
    return ascii_domain(address.rpartition("@")[2])
