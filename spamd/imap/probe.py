"""Tries each login and looks at its folders, for `spamd doctor`. It reads no mail and stores nothing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.imap.accounts import Account, all_accounts
from spamd.imap.folders import REPORTS, Role, doubt, missing, roles_of
from spamd.imap.problems import Problem, grouped
from spamd.imap.search import in_each
from spamd.imap.session import ImapSession
from spamd.store.watching import Key


@dataclass(frozen=True)
class ProbeResult:
    name: str
    server: str
    #: Why the account cannot be watched, with the fix.
    error: str | None = None
    #: What makes it teach less than it could, or the wrong thing, each with its fix.
    warnings: list[str] = field(default_factory=list)
    #: Names as people read them.
    folders: dict[Role, list[str]] = field(default_factory=dict)


def probe(settings: Settings) -> list[ProbeResult]:
    return [
        ProbeResult(*account.key, error=str(result)) if isinstance(result, SpamdError) else result
        for account, result in in_each(settings.imap, all_accounts(settings.imap).values(), _examine)
    ]


def errors(results: Iterable[ProbeResult]) -> list[Problem]:
    """Each once, however many accounts have it."""
    return grouped((Key(one.name, one.server), one.error) for one in results if one.error)


def warnings(results: Iterable[ProbeResult]) -> list[Problem]:
    return grouped((Key(one.name, one.server), text) for one in results for text in one.warnings)


def _examine(session: ImapSession, account: Account) -> ProbeResult:
    listed = session.list_folders()[0]
    roles, folders = roles_of(listed, account), defaultdict(list)
    for folder in listed:
        if folder.name in roles:
            folders[roles[folder.name]].append(folder.title)
    absent = missing(listed, account) if account.reads_shared else []
    found = [f"it has no folder {name!r}: correct the name in [[imap.accounts]]" for name in absent]
    if Role.IN_DOUBT in folders:
        found.append(doubt(folders[Role.IN_DOUBT]))
    if not folders.keys() & (REPORTS | {Role.JUNK}):
        found.append(
            "no Junk folder was found, so it teaches no spam: create one, or name it in `junk`. "
            "An account that is read by POP3 needs none"
        )
    return ProbeResult(*account.key, warnings=found, folders=dict(folders))
