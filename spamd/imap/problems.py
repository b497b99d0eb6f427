"""What the watcher has found in each account, and what needs the postmaster. It reads only the database."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamd.command import COMMAND
from spamd.config.feedback import Feedback
from spamd.imap.folders import Role, doubt
from spamd.imap.records import MOST_RECORDS, SUMMARY, Summary
from spamd.store import watching
from spamd.store.database import Database
from spamd.store.watching import AccountState, Key

_NAMES_SHOWN = 3
#: A user's own rule may keep a marked message or two out of Junk.
_UNFILED_BY_CHANCE = 2


class Problem(NamedTuple):
    """One problem, with all the accounts of a server that have it."""

    #: It names the cause and the fix.
    text: str
    server: str
    names: list[str]

    def __str__(self) -> str:
        names, more = ", ".join(self.names[:_NAMES_SHOWN]), len(self.names) - _NAMES_SHOWN
        return f"{names}{f' and {more:,} more accounts' * (more > 0)} on {self.server}: {self.text}"


class AccountReport(NamedTuple):
    state: AccountState
    #: By their names as people read them.
    folders: dict[str, Role]
    #: Each with its fix. They keep the account from teaching all that it could; `state.error` stops it.
    warnings: list[str]


def grouped(found: Iterable[tuple[Key, str]]) -> list[Problem]:
    names = defaultdict(list)
    for account, text in found:
        names[text, account.server].append(account.name)
    return [Problem(text, server, names[text, server]) for text, server in names]


def account_reports(database: Database) -> list[AccountReport]:
    with database.read():
        states, rows = watching.account_states(database), watching.load_from_all(database, SUMMARY)
    reports = []
    for state in states:
        summary = Summary.decode(rows.get(Key(state.name, state.server)))
        folders = {one.title or name: one.role for name, one in summary.folders.items()}
        reports.append(AccountReport(state, folders, list(_warnings(summary, database.settings.feedback))))
    return reports


def warnings(database: Database) -> list[Problem]:
    """For `status` and `doctor`."""
    reports = account_reports(database)
    return grouped((Key(state.name, state.server), text) for state, _, texts in reports for text in texts)


def _warnings(summary: Summary, feedback: Feedback) -> Iterator[str]:
    folders = summary.folders
    if in_doubt := [one.title for one in folders.values() if one.role is Role.IN_DOUBT]:
        yield doubt(in_doubt)
    if skipped := [retry for retry in summary.retries if retry.is_skipped and retry.folder in folders]:
        named = (
            f"UID {one.uid} in {folders[one.folder].title!r} ({one.cause})" for one in skipped[:_NAMES_SHOWN]
        )
        more = len(skipped) - _NAMES_SHOWN
        yield (
            f"skipped {', '.join(named)}{f' and {more:,} more' * (more > 0)}. "
            "It is tried again each day: repair or delete the message on the server"
        )
    if summary.overflow and time.time() - summary.overflowed < watching.HELD_BACK_SHOWN.total_seconds():
        yield (
            f"{summary.overflow:,} messages taught nothing, because over {MOST_RECORDS:,} came into Junk "
            f"at once and only the newest are read. If they are spam, teach them with `{COMMAND} learn`"
        )
    if summary.uses_pop3:
        if any(one.role is Role.JUNK and one.status.messages for one in folders.values()):
            yield (
                "it seems to be read by POP3, which never shows the mail in Junk: "
                "add its address to the POP3 users in the rule that files spam"
            )
    elif summary.unfiled > (0 if feedback.spam_is_filed else _UNFILED_BY_CHANCE):
        fix = ", or set `feedback.spam_is_filed = false`" * feedback.spam_is_filed
        yield f"mail that is marked spam is not reaching Junk: check the server's rule that files it{fix}"
