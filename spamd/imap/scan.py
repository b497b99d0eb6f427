"""Brings an account's index up to date with its folders. It reads only those that have changed.

Folders are read one after another while the user goes on working, so the scan lists them again at the
end, and reads on until they hold still. It decides nothing.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from spamd.config.feedback import Feedback, Policy
from spamd.imap.accounts import Account
from spamd.imap.changes import ChangeLog
from spamd.imap.fetcher import Fetcher
from spamd.imap.folders import HAM_SIDE, SPAM_SIDE, WATCHED, Role, is_guess, roles_of
from spamd.imap.moves import Signs
from spamd.imap.records import MOST_RECORDS, Copy, FolderState, MailboxIndex
from spamd.imap.replies import FetchedHeader, FolderStatus
from spamd.imap.sent import SentMessage, sent_message
from spamd.imap.session import ImapSession

#: The newest messages that are read on first sight: of the Inbox and Sent, and of each other kept folder.
FIRST_OF_INBOX, FIRST_OF_OTHERS = 500, 100
_ROUNDS = 4
#: A user brings back a message or two from Trash. A backup brings back many.
_RESTORE_SIZE = 5

Folders = dict[str, FolderState]


def folder_states(
    session: ImapSession, account: Account, feedback: Feedback, wastebaskets: Sequence[str]
) -> Folders:
    """Return the folders as they are now. A folder that will not give its status has an empty one."""
    folders, statuses = session.list_folders()
    learns = feedback.policy is not Policy.NONE or feedback.samples_at_first or feedback.samples
    roles, states = roles_of(folders, account), {}
    for folder in (folder for folder in folders if folder.name in roles):
        role = Role.IGNORED if roles[folder.name] is Role.SENT and not learns else roles[folder.name]
        guessed = role is Role.KEPT and is_guess(folder, account)
        if guessed and folder.name in wastebaskets:
            role, guessed = Role.IN_DOUBT, False
        if role in WATCHED:
            status = statuses.get(folder.name) or session.status(folder.name) or FolderStatus()
        else:
            status = FolderStatus(statuses.get(folder.name, FolderStatus()).validity)
        states[folder.name] = FolderState(role, status, folder.title, guessed)
    return states


class Scan:
    def __init__(self, session: ImapSession, fetcher: Fetcher, index: MailboxIndex, now: int) -> None:
        self.log = ChangeLog(index, now)
        self.sent_messages: list[SentMessage] = []
        #: Messages that came into Junk in such numbers that they were not even read.
        self.overflow = 0
        #: Folders that the server lists but will not open.
        self.closed: set[str] = set()
        self._session, self._fetcher, self._index = session, fetcher, index
        self._folders, self._first_sight = index.summary.folders, index.summary.synced is None
        self._visited: set[str] = set()
        self._passed_through = Counter[str]()
        self._replaced = self._lost_track = False

    def run(self, folders: Folders, list_again: Callable[[], Folders], all_flags: bool) -> Signs:
        """With `all_flags`, also read the folders whose status does not show a change of flags."""
        stale = self._without_modseq() if all_flags else set()
        for _ in range(_ROUNDS):
            if not self._catch_up(folders, stale):
                break
            folders = list_again()
        for name, header in self._fetcher.retry_headers():
            self.log.forget_copy(name, header)
            self._note(name, header)
        self._index.summary.unsettled = sorted(self._half_moved())
        restored = self._replaced or self.log.reappeared() >= _RESTORE_SIZE
        if restored or self._lost_track:
            self.log.mark_lost()
        return Signs(restored, self._passed_through["INBOX"], self._passed_through[Role.JUNK])

    def _catch_up(self, folders: Folders, stale: set[str]) -> bool:
        """Read the folders that differ from their last state, and say whether there were any."""
        turned = self._turned_kept(folders)
        gone = self._folders.keys() - folders.keys()
        for name in gone:
            self._lost_track |= self.log.drop_folder(name)
            del self._folders[name]
        pending = (stale | self._half_moved()) - self._visited
        due = [name for name, state in folders.items() if state != self._folders.get(name) or name in pending]
        read = [self._read(name, folders[name], name in turned) for name in due]
        return bool(gone) or any(read)

    def _turned_kept(self, folders: Mapping[str, FolderState]) -> set[str]:
        """Junk or Trash that is renamed, or given another role in the config, rescues nothing."""
        others = {name: old for name, old in self._folders.items() if old.role not in HAM_SIDE}
        renamed = {
            old.status.validity
            for name, old in others.items()
            if name not in folders or folders[name].status.validity != old.status.validity
        }
        return {
            name
            for name, state in folders.items()
            if state.role in HAM_SIDE
            and (name in others or (name not in self._folders and state.status.validity in renamed))
        }

    def _without_modseq(self) -> set[str]:
        return {name for name, one in self._folders.items() if one.role in WATCHED and not one.status.modseq}

    def _half_moved(self) -> set[str]:
        names = self._without_modseq()
        doubled = (record for record in self._index.records.values() if names and len(record.copies) > 1)
        return names & {
            copy.folder
            for record in doubled
            if (roles := self._index.roles(record.copies)) & SPAM_SIDE and roles & HAM_SIDE
            for copy in record.copies
        }

    def _read(self, name: str, state: FolderState, turned_kept: bool) -> bool:
        self._visited.add(name)
        old, opened = self._folders.get(name), state.status
        if state.role in WATCHED:
            opened = self._session.examine(name) or FolderStatus()
            if not (opened.validity and state.status.validity):
                self.closed.add(name)
                return False
            if opened.validity != state.status.validity:
                return True
        before = old.status if old and old.role is state.role and state.role in WATCHED else None
        replaced = bool(before and _is_replaced(before, state.status))
        if before and not replaced:
            self._refresh(name, state.role, before, opened)
        elif old:
            self.log.drop_folder(name)
        self._folders[name] = state
        self._replaced |= replaced and state.role is not Role.SENT
        self._lost_track |= replaced
        if state.role in WATCHED:
            for header in self._newest(name, None if replaced else before, replaced):
                key = self._note(name, header, turned_kept, replaced)
                if state.role is Role.JUNK and before and not replaced:
                    self.log.came_into_junk.add(key)
        return True

    def _refresh(self, name: str, role: Role, old: FolderStatus, now: FolderStatus) -> None:
        copies = self.log.copies(name)
        present = self._session.present(sorted(copies))
        self.log.drop(found for uid, found in copies.items() if uid not in present)
        since = old.modseq if old.modseq <= now.modseq else 0
        for uid, flags in self._session.flags(sorted(present & copies.keys()), since).items():
            self.log.set_flags(*copies[uid], flags)
        if since and role is Role.KEPT and old.messages > len(copies):
            # A keyword also reports mail that is too old to be in the index.
            flagged = self._session.flagged_junk(since)
            unknown = [uid for uid in flagged if uid < old.next_uid and uid not in copies]
            for header in self._fetcher.headers(name, unknown[-MOST_RECORDS:]):
                self._note(name, header)

    def _newest(self, name: str, before: FolderStatus | None, replaced: bool) -> Iterable[FetchedHeader]:
        role, status, *_ = self._folders[name]
        uids, most = range(before.next_uid if before else 1, status.next_uid), MOST_RECORDS
        if role is Role.SENT or (self._first_sight and role is Role.KEPT):
            most = FIRST_OF_INBOX if role is Role.SENT or name.upper() == "INBOX" else FIRST_OF_OTHERS
        newest: Sequence[int] = self._session.newest(uids, most)
        if len(newest) == most:
            self._lost_track = True
            if role in SPAM_SIDE and not (self._first_sight or replaced):
                self.overflow += min(len(uids), status.messages) - most
        elif before:
            self._passed_through["INBOX" if name.upper() == "INBOX" else role] += len(uids) - len(newest)
        return self._fetcher.headers(name, newest)

    def _note(self, name: str, header: FetchedHeader, turned: bool = False, replaced: bool = False) -> bytes:
        key, copy = self.log.key(header.start), Copy(name, header.uid, header.flags)
        known = key in self._index.records
        if self._folders[name].role is Role.SENT:
            self.sent_messages += filter(None, [sent_message(copy, header)])
            if not (known and self._index.records[key].basis):
                return key
        # Old mail that a new UIDVALIDITY brings to light may have lain there all along.
        if turned or (replaced and not known and not self.log.is_recent(header.received)):
            self.log.not_moved.add(key)
        self.log.add(key, copy, header)
        return key


def _is_replaced(old: FolderStatus, new: FolderStatus) -> bool:
    """A backup of the server's own files keeps UIDVALIDITY, but winds the counters back."""
    added = new.next_uid - old.next_uid
    wound_back = added < max(new.messages - old.messages, 0) or 0 < new.modseq < old.modseq
    return old.validity != new.validity or wound_back
