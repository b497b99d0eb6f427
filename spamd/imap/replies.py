"""Reads what an IMAP server says about its folders and messages. No I/O.

LIST and STATUS are parsed here because IMAPClient has no LIST-STATUS, and fails on a name such as "[old".
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntFlag, auto
from functools import reduce
from operator import or_
from typing import NamedTuple

from imapclient import imap_utf7

from spamd.imap.folders import Folder

#: Untagged replies as imaplib gives them: a literal comes as a pair, with the text that led up to it.
Lines = Iterable[bytes | tuple[bytes, bytes] | None]

_NAME = r'(?P<name>"(?:[^"\\]|\\.)*"|[^ ]+)'
_LIST = re.compile(rf'\((?P<flags>[^)]*)\) +(?:NIL|"\\?(?P<separator>.)") +{_NAME}', re.IGNORECASE)
_STATUS = re.compile(rf"{_NAME} +\((?P<items>.*)\)")


class FolderStatus(NamedTuple):
    """Changes whenever the folder does. Without CONDSTORE, `modseq` is 0 and most flags go unnoticed."""

    validity: int = 0
    next_uid: int = 0
    messages: int = 0
    modseq: int = 0
    unseen: int = 0


class Flag(IntFlag):
    DELETED = auto()
    READ = auto()
    #: Answered or flagged.
    VALUED = auto()
    #: A draft, or what the user's mail program takes for spam.
    NO_SAMPLE = auto()
    #: The keywords of Thunderbird, Apple Mail and others.
    JUNK = auto()
    NOT_JUNK = auto()
    ANSWERED = auto()


class FetchedHeader(NamedTuple):
    uid: int
    flags: int
    received: int
    #: The header and the start of the body.
    start: bytes


_STATUS_ITEMS = ("UIDVALIDITY", "UIDNEXT", "MESSAGES", "HIGHESTMODSEQ", "UNSEEN")
_FLAGS = {
    rb"\deleted": Flag.DELETED,
    rb"\seen": Flag.READ,
    rb"\answered": Flag.VALUED | Flag.ANSWERED,
    rb"\flagged": Flag.VALUED,
    rb"\draft": Flag.NO_SAMPLE,
    **dict.fromkeys((b"$junk", b"junk", b"$phishing"), Flag.JUNK | Flag.NO_SAMPLE),
    **dict.fromkeys((b"$notjunk", b"notjunk", b"nonjunk"), Flag.NOT_JUNK),
}


def flags(names: Iterable[object]) -> int:
    return int(reduce(or_, (_FLAGS.get(name.lower(), 0) for name in names if isinstance(name, bytes)), 0))


def folders(lines: Lines, namespaces: Mapping[str, bool]) -> Iterator[Folder]:
    """`namespaces` says of each prefix whether it is shared. The longest that matches counts."""
    for found in filter(None, map(_LIST.match, _joined(lines))):
        name, separator = _unquoted(found["name"]), found["separator"]
        try:
            title = imap_utf7.decode(name.encode("ascii"))
        except UnicodeError:  # It breaks the protocol, so it cannot be named in a command either.
            continue
        path = tuple(title.split(separator)) if separator else (title,)
        prefix = max(filter(f"{name}{separator or ''}".startswith, namespaces), key=len, default=None)
        shared = prefix is not None and namespaces[prefix] and path[0].upper() != "INBOX"
        yield Folder(name, path, frozenset(found["flags"].lower().split()), shared)


def statuses(lines: Lines) -> Iterator[tuple[str, FolderStatus]]:
    for found in filter(None, map(_STATUS.match, _joined(lines))):
        items = dict(re.findall(r"(\w+) (\d+)", found["items"].upper()))
        if {"UIDVALIDITY", "UIDNEXT", "MESSAGES"} <= items.keys():
            yield _unquoted(found["name"]), FolderStatus(*(int(items.get(item, 0)) for item in _STATUS_ITEMS))


def quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def _unquoted(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if name.startswith('"') else name


def _joined(lines: Lines) -> Iterator[str]:
    start = ""
    for line in lines:
        if isinstance(line, tuple):
            start += line[0].decode("latin-1").rpartition("{")[0] + quoted(line[1].decode("latin-1"))
        elif line is not None:
            yield start + line.decode("latin-1")
            start = ""
