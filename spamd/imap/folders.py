"""What each folder of an account is for: by the config, then by special-use flags, then by name. No I/O.

To take a wastebasket for a kept folder would teach deleted spam as ham, so a folder in doubt is not read.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from spamd.imap.accounts import Account
from spamd.mail.folders import Purpose, folded, is_doubtful, purpose_of


class Role(StrEnum):
    KEPT = "kept"
    JUNK = "junk"
    TRASH = "trash"
    SENT = "sent"
    SPAM_REPORTS = "spam_reports"
    HAM_REPORTS = "ham_reports"
    IGNORED = "ignore"
    #: It may be a wastebasket, or hold spam.
    IN_DOUBT = "in_doubt"


SPAM_SIDE = frozenset({Role.JUNK, Role.SPAM_REPORTS})
HAM_SIDE = frozenset({Role.KEPT, Role.HAM_REPORTS})
REPORTS = frozenset({Role.SPAM_REPORTS, Role.HAM_REPORTS})
WATCHED = SPAM_SIDE | HAM_SIDE | {Role.SENT}


class Folder(NamedTuple):
    #: As the server spells it, in modified UTF-7.
    name: str
    #: The levels of its name, as people read them.
    path: tuple[str, ...]
    #: In lower case.
    flags: frozenset[str] = frozenset()
    #: It lies in another user's namespace, or a public one.
    shared: bool = False

    @property
    def title(self) -> str:
        return "/".join(self.path)


_CONFIGURED = (Role.IGNORED, Role.SPAM_REPORTS, Role.HAM_REPORTS, Role.TRASH, Role.JUNK, Role.SENT, Role.KEPT)
_BY_FLAG = {
    r"\all": Role.IGNORED,
    r"\flagged": Role.IGNORED,
    r"\important": Role.IGNORED,
    r"\drafts": Role.IGNORED,
    r"\trash": Role.TRASH,
    r"\junk": Role.JUNK,
    r"\sent": Role.SENT,
    r"\archive": Role.KEPT,
}
_BY_PURPOSE = {
    Purpose.JUNK: Role.JUNK,
    Purpose.TRASH: Role.TRASH,
    Purpose.SENT: Role.SENT,
    Purpose.DRAFTS: Role.IGNORED,
    Purpose.NOT_JUNK: Role.KEPT,
    Purpose.ARCHIVE: Role.KEPT,
    Purpose.NOT_MAIL: Role.IGNORED,
}
_VIEWS = ("virtual", "all mail", "expunged")
_TOP_LEVELS = ("inbox", "[gmail]", "[google mail]")
_UNSELECTABLE = {r"\noselect", r"\nonexistent"}


def roles_of(folders: Sequence[Folder], account: Account) -> dict[str, Role]:
    """Return the role of each folder that can be opened, by its name on the server."""
    stated = {folder.path: _stated(folder, account) for folder in folders}
    roles = {folder: _role(folder, stated, account) for folder in folders if not folder.flags & _UNSELECTABLE}
    # "Lists/Spam" may be about spam. It counts as Junk only where nothing likelier does.
    nested = {folder for folder, role in roles.items() if role is Role.JUNK and _is_nested(folder)}
    nested -= {folder for folder in nested if stated[folder.path]}
    if any(role is Role.JUNK and folder not in nested for folder, role in roles.items()):
        roles |= dict.fromkeys(nested, Role.IN_DOUBT)
    # With no Trash that we know, any folder at the top may be the wastebasket, in a language that we lack.
    if Role.TRASH not in roles.values():
        kept = (folder for folder, role in roles.items() if role is Role.KEPT and not stated[folder.path])
        roles |= dict.fromkeys(filter(_is_unknown_at_top, kept), Role.IN_DOUBT)
    return {folder.name: role for folder, role in roles.items()}


def is_guess(folder: Folder, account: Account) -> bool:
    """Whether neither the config, a flag nor its name says what it is for."""
    return _is_parent(folder.path) and not (_stated(folder, account) or purpose_of(folder.path[-1]))


def doubt(titles: Sequence[str]) -> str:
    """Return the warning about folders whose role is in doubt."""
    return (
        f"nothing is learned from {', '.join(map(repr, titles))}, which may hold deleted mail or spam: "
        "name each in `trash`, `junk`, `kept` or `ignore` of [[imap.accounts]]"
    )


def missing(folders: Sequence[Folder], account: Account) -> list[str]:
    """Return the folders that the config names and the account lacks."""
    present = {spelling for folder in folders for spelling in _spellings(folder)}
    named: Iterable[str] = (name for role in _CONFIGURED for name in getattr(account.table, role))
    return [name for name in named if _plain(name) not in present]


def _role(folder: Folder, stated: dict[tuple[str, ...], Role | None], account: Account) -> Role:
    role = stated[folder.path]
    if folder.shared:
        return role if role in REPORTS and account.reads_shared else Role.IGNORED
    if role:
        return role
    above = (folder.path[:depth] for depth in range(1, len(folder.path)))
    if any((stated.get(path) or _by_name(path[-1])) is not Role.KEPT for path in above if _is_parent(path)):
        return Role.IGNORED
    # Groupware has its folders at the top. "Work/Notes" is the user's own.
    if purpose_of(folder.path[-1]) is Purpose.NOT_MAIL and _is_nested(folder):
        return Role.KEPT
    return _by_name(folder.path[-1])


def _stated(folder: Folder, account: Account) -> Role | None:
    for role in _CONFIGURED:
        if (names := getattr(account.table, role)) and _spellings(folder) & set(map(_plain, names)):
            return role
    return next((role for flag, role in _BY_FLAG.items() if flag in folder.flags), None)


def _by_name(level: str) -> Role:
    name = folded(level)
    if purpose := purpose_of(name):
        return _BY_PURPOSE[purpose]
    if name in _VIEWS:
        return Role.IGNORED
    return Role.IN_DOUBT if is_doubtful(name) else Role.KEPT


def _is_unknown_at_top(folder: Folder) -> bool:
    return _is_parent(folder.path) and not _is_nested(folder) and not purpose_of(folder.path[-1])


def _is_parent(path: tuple[str, ...]) -> bool:
    """Some servers put every folder below the Inbox, which then says nothing about them."""
    return len(path) > 1 or _plain(path[0]) not in _TOP_LEVELS


def _is_nested(folder: Folder) -> bool:
    return len(folder.path) > 1 and _is_parent(folder.path[:-1])


def _spellings(folder: Folder) -> set[str]:
    paths = [folder.path] if _is_parent(folder.path[:1]) else [folder.path, folder.path[1:]]
    return {_plain(separator.join(path)) for path in paths for separator in "/."}


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lower()
