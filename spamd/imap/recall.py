"""Moves listed copies of a spam to Junk, and back again. It is the only code that changes a mailbox.

Each move is stored before it is made, so the watcher knows it as ours, and a recall that is cut short can
still be undone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spamd.errors import SpamdError
from spamd.imap.accounts import Account
from spamd.imap.folders import Role, roles_of
from spamd.imap.login import ImapError
from spamd.imap.problems import Problem, grouped
from spamd.imap.search import FoundCopy, Wanted, find_copies, in_each
from spamd.imap.session import ImapSession
from spamd.labels import Label
from spamd.store import recalls
from spamd.store.database import Database
from spamd.store.recalls import RecalledMessage
from spamd.store.watching import Key

#: Copies in other folders are out of the user's way already, or are the user's own report.
RECALLED_FROM = (Role.KEPT, Role.IN_DOUBT)


class Moved(NamedTuple):
    messages: list[RecalledMessage]
    problems: list[Problem]


def move_to_junk(
    database: Database, accounts: Mapping[Key, Account], recall_id: int, copies: Iterable[FoundCopy]
) -> Moved:
    """A copy that its user has moved or deleted since it was listed is left alone."""
    places: dict[Key, dict[tuple[str, int], dict[int, RecalledMessage]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for copy in copies:
        message = RecalledMessage(*copy.account, copy.folder, copy.uid, copy.key, copy.digest, copy.received)
        places[copy.account][copy.folder, copy.validity][copy.uid] = message

    def move(session: ImapSession, account: Account) -> Iterator[RecalledMessage]:
        junk = _junk_folder(session, account)
        for (folder, validity), listed in places[account.key].items():
            opened = session.examine(folder)
            uids = session.present(sorted(listed)) if opened and opened.validity == validity else set()
            if messages := [listed[uid] for uid in sorted(uids)]:
                recalls.add(database, recall_id, messages)
                try:
                    _move(database, session, messages, (folder, validity, sorted(uids)), junk, Label.SPAM)
                except ImapError:
                    recalls.remove(database, recall_id, messages)
                    raise
                yield from messages

    return _in_each(database, accounts, places, move)


def move_back(database: Database, accounts: Mapping[Key, Account], recall_id: int) -> Moved:
    """Only what is still in Junk goes back: to its folder, or to the Inbox if that has gone."""
    recalled: dict[Key, list[RecalledMessage]] = defaultdict(list)
    for message in recalls.messages_of(database, recall_id):
        recalled[Key(message.name, message.server)].append(message)

    def move(session: ImapSession, account: Account) -> Iterator[RecalledMessage]:
        messages = recalled[account.key]
        wanted = Wanted({one.digest for one in messages}, since=min(one.received for one in messages))
        in_junk = sorted(find_copies(session, account, wanted, [Role.JUNK]), key=lambda copy: -copy.uid)
        folders = {folder.name for folder in session.list_folders()[0]}
        for message in messages:
            if copy := next((copy for copy in in_junk if copy.key == message.key), None):
                in_junk.remove(copy)
                target = message.folder if message.folder in folders else "INBOX"
                _move(
                    database, session, [message], (copy.folder, copy.validity, [copy.uid]), target, Label.HAM
                )
                yield message

    return _in_each(database, accounts, recalled, move)


def _move(
    database: Database,
    session: ImapSession,
    messages: Sequence[RecalledMessage],
    source: tuple[str, int, list[int]],
    target: str,
    side: Label,
) -> None:
    account, keys = (messages[0].name, messages[0].server), [message.key for message in messages]
    recalls.note_own_moves(database, account, keys, side)
    try:
        session.move(*source, target)
    except ImapError:  # It was refused. After any other failure, the move may have been made.
        recalls.forget_own_moves(database, account, dict.fromkeys(keys, side))
        raise


def _junk_folder(session: ImapSession, account: Account) -> str:
    folders = session.list_folders()[0]
    roles = roles_of(folders, account)
    junk = [folder for folder in folders if roles.get(folder.name) is Role.JUNK]
    if not junk:
        raise ImapError("it has no Junk folder: create one, or name it in `junk` of [[imap.accounts]]")
    return max(junk, key=lambda folder: r"\junk" in folder.flags).name


def _in_each(
    database: Database,
    accounts: Mapping[Key, Account],
    keys: Iterable[Key],
    move: Callable[[ImapSession, Account], Iterator[RecalledMessage]],
) -> Moved:
    moved: list[RecalledMessage] = []
    failures = [(key, "it is no longer in [[imap.accounts]]") for key in keys if key not in accounts]
    chosen = [accounts[key] for key in keys if key in accounts]
    for account, error in in_each(database.settings.imap, chosen, lambda *one: moved.extend(move(*one))):
        if isinstance(error, SpamdError):
            failures.append((account.key, str(error)))
    return Moved(moved, grouped(failures))
