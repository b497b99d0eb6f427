"""Tries each login and looks at its folders, for `spamd doctor`. It reads no mail and stores nothing."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.imap.accounts import Account, accounts_of, placeholder
from spamd.imap.folders import REPORTS, Role, missing, roles_of
from spamd.imap.session import connect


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
    accounts = []
    for table in settings.imap.accounts:
        try:
            accounts += accounts_of(table)
        except SpamdError as error:
            accounts.append(placeholder(table, error))
    with ThreadPoolExecutor(settings.imap.connections) as pool:
        return list(pool.map(partial(_examine, settings.imap.timeout), accounts))


def _examine(timeout: float, account: Account) -> ProbeResult:
    try:
        with connect(account, timeout) as session:
            listed = session.list_folders()[0]
    except SpamdError as error:
        return ProbeResult(*account.key, error=str(error))
    roles, folders = roles_of(listed, account), defaultdict(list)
    for folder in listed:
        if folder.name in roles:
            folders[roles[folder.name]].append(folder.title)
    absent = missing(listed, account) if account.reads_shared else []
    warnings = [f"it has no folder {name!r}: correct the name in [[imap.accounts]]" for name in absent]
    if not folders.keys() & REPORTS:
        if Role.JUNK not in folders:
            warnings.append(
                "no Junk folder was found, so it teaches no spam: create one, or name it in `junk`"
            )
        if Role.TRASH not in folders:
            warnings.append(
                "no Trash folder was found: name it in `trash`, or deleted spam counts as rescued"
            )
    return ProbeResult(*account.key, warnings=warnings, folders=dict(folders))
