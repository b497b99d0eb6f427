"""Reads allow and block entries as a postmaster types them, and writes them as text.

A line is `allow|block SENDER [for=WHOM] [network=NETWORK]... [expires=TIME] [reject] [# note]`.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from spamd.admin.times import parse_expiry
from spamd.config.section import Network
from spamd.config.typed import address_or_domain, is_user, unwrapped
from spamd.errors import SpamdError
from spamd.mail import domains
from spamd.store.lists import SITE, Entry, Kind

MAX_NOTE = 500
_SHORTEST_PREFIX = 8
_ERRORS_SHOWN = 10
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_OPTION = re.compile(r"(for|network|expires)=(.+)|reject", re.IGNORECASE)


def entry_of(
    kind: Kind,
    sender: str,
    whom: str | None = None,
    *,
    networks: Iterable[str] = (),
    reject: bool = False,
    note: str = "",
    expires: datetime | None = None,
) -> Entry:
    """Check what was typed, and put it in canonical form."""
    note, networks = " ".join(note.split()), tuple(map(network_of, networks))
    entry = Entry(kind, sender_of(sender), scope_of(whom), networks, reject, note, expires)
    if kind is Kind.ALLOW and is_domain(entry.sender) and _is_public_suffix(entry.sender):
        raise SpamdError(f"anyone can get a domain under {entry.sender}: allow the sender's own domain")
    if (kind is Kind.ALLOW and reject) or (kind is Kind.BLOCK and networks):
        raise SpamdError("only a block entry can reject, and only an allow entry can name networks")
    if len(note) > MAX_NOTE or _CONTROL.search(note):
        raise SpamdError(f"a note can be at most {MAX_NOTE} characters of plain text")
    return entry


def sender_of(text: str) -> str:
    name = unwrapped(text)
    if re.fullmatch(r"[\d.]+(/\d*)?|[\da-f:.]*:[\da-f:.]*(/\d*)?", name.strip("[]")):
        return network_of(name)
    wildcard = re.match(r"@(\*\.)?|\.", name)
    found = address_or_domain(name[wildcard.end() :] if wildcard else name)
    if not found or not (wildcard or "." in found):
        raise SpamdError(
            f"{text!r} is not a sender: write an address (ann@example.com), a domain (example.com), "
            "a top-level domain (.example) or a network (192.0.2.0/24)"
        )
    return found


def scope_of(text: str | None) -> str:
    if text is None:
        return SITE
    name = unwrapped(text).removeprefix("@")
    if name.endswith("@") or not {"@", "."} & set(name):
        found = f"{user}@" if is_user(user := name.removesuffix("@")) else None
    else:
        found = address_or_domain(name)
    if not found:
        raise SpamdError(f"{text!r} is not a user or a domain: write alice@example.org or example.org")
    return found


def network_of(text: str) -> str:
    try:
        network = Network(text).range
    except ValueError as error:
        raise SpamdError(str(error)) from None
    if network.prefixlen < _SHORTEST_PREFIX:
        raise SpamdError(f"{text} is much of the Internet: the widest network is a /{_SHORTEST_PREFIX}")
    return str(network)


def is_domain(sender: str) -> bool:
    return not {"@", "/"} & set(sender)


def as_typed(sender: str) -> str:
    """A dot marks a top-level domain."""
    return sender if {".", ":"} & set(sender) else f".{sender}"


def as_text(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        words = [entry.kind, as_typed(entry.sender)]
        words += [f"for={entry.scope}"] if entry.scope else []
        words += [f"network={network}" for network in entry.networks]
        words += [f"expires={entry.expires.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"] if entry.expires else []
        words += ["reject"] if entry.reject else []
        words += ["#", entry.note] if entry.note else []
        yield " ".join(words) + "\n"


def from_text(text: str, kind: Kind | None = None) -> list[Entry]:
    """`kind` is for lines that name only a sender. One bad line fails all, and each is named."""
    entries, errors = [], []
    for number, line in enumerate(text.splitlines(), 1):
        rule, *note = re.split(r"(?:^|\s)#", line, maxsplit=1)
        try:
            entries += [_from_line(rule.split(), "".join(note), kind)] if rule.strip() else []
        except (SpamdError, ValueError) as error:
            errors.append(f"line {number}: {error}")
    if errors:
        more = [f"and {len(errors) - _ERRORS_SHOWN} more"] * (len(errors) > _ERRORS_SHOWN)
        raise SpamdError("\n".join(["nothing was imported", *errors[:_ERRORS_SHOWN], *more]))
    return entries


def _from_line(words: list[str], note: str, kind: Kind | None) -> Entry:
    if words[0].lower() in list(Kind):
        kind = Kind(words.pop(0).lower())
    if not (kind and words):
        raise SpamdError("write `allow SENDER` or `block SENDER`. For a file of senders alone, give --as")
    given: dict[str, list[str]] = {"for": [], "network": [], "expires": [], "reject": []}
    for word in words[1:]:
        if not (option := _OPTION.fullmatch(word)):
            raise SpamdError(f"{word!r} is not for=, network=, expires= or reject. Begin a note with #")
        given[(option[1] or "reject").lower()].append(option[2])
    if len(given["for"]) > 1 or len(given["expires"]) > 1:
        raise SpamdError("for= and expires= can stand only once in a line")
    return entry_of(
        kind,
        words[0],
        next(iter(given["for"]), None),
        networks=given["network"],
        reject=bool(given["reject"]),
        note=note,
        expires=next(map(parse_expiry, given["expires"]), None),
    )


def _is_public_suffix(domain: str) -> bool:
    """Such as `com` or `co.uk`."""
    return domains.registered(f"x.{domain}") == f"x.{domain}"
