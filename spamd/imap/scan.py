"""Brings an account's records up to date with its folders. It reads only those that have changed.

Folders are read one after another while the user goes on working, so the scan surveys them again at the
end, and reads on until they hold still. It decides nothing.
"""

from collections.abc import Iterator, Mapping

from spamd.config.feedback import Feedback, Policy
from spamd.imap.accounts import Account
from spamd.imap.folders import HAM_SIDE, SPAM_SIDE, Role, roles_of
from spamd.imap.moves import Presence
from spamd.imap.records import MOST_COPIES, MOST_RECORDS, Copy, FolderState, MailboxIndex, Record
from spamd.imap.replies import FetchedHeader, Flag, FolderStatus
from spamd.imap.sent import SentMessage, sent_message
from spamd.imap.session import ImapSession
from spamd.mail.headers import our_verdict
from spamd.mail.identity import delivery, digest

#: The newest messages that are read on first sight: of the Inbox and Sent, and of each other kept folder.
FIRST_OF_INBOX, FIRST_OF_OTHERS = 500, 100
_ROUNDS = 4
_CLOCK_SKEW = 3600
_READ = SPAM_SIDE | HAM_SIDE | {Role.SENT}


def survey(session: ImapSession, account: Account, feedback: Feedback) -> dict[str, FolderState]:
    """Return the folders as they are now. A folder that will not give its status has an empty one."""
    folders, statuses = session.list_folders()
    learns = feedback.policy is not Policy.NONE or feedback.samples_at_first or feedback.samples
    marks = {}
    for name, role in roles_of(folders, account).items():
        if role in _READ and (learns or role is not Role.SENT):
            marks[name] = FolderState(role, statuses.get(name) or session.status(name) or FolderStatus())
        else:
            marks[name] = FolderState(Role.IGNORED, FolderStatus(statuses.get(name, FolderStatus()).validity))
    return marks


class Scan:
    def __init__(self, session: ImapSession, index: MailboxIndex, now: int) -> None:
        self.sent_messages: list[SentMessage] = []
        #: Messages that came into Junk in such numbers that they were not even read.
        self.overflow = 0
        #: Folders that the server lists but will not open.
        self.closed: set[str] = set()
        self._session, self._index, self._now = session, index, now
        self._marks, self._synced = index.summary.marks, index.summary.synced
        self._held_before: dict[bytes, set[tuple[str, Role]]] = {}
        self._not_moved: set[bytes] = set()
        self._came_into_junk: set[bytes] = set()
        self._visited: set[str] = set()

    def run(self, marks: dict[str, FolderState], account: Account, feedback: Feedback) -> None:
        for _ in range(_ROUNDS):
            if not self._catch_up(marks):
                break
            marks = survey(self._session, account, feedback)
        self._index.summary.unsettled = sorted(self._unsettled())

    def presences(self) -> Iterator[tuple[Record, Presence, bool]]:
        """Yield each delivery whose copies changed, and whether that can be the user's doing."""
        for key, before in self._held_before.items():
            record, roles = self._index.records[key], self._index.roles
            live = record.live
            fresh = [copy for copy in live if (copy.folder, self._marks[copy.folder].role) not in before]
            deleted = [copy for copy in record.copies if copy.flags & Flag.DELETED]
            put_back = key in self._came_into_junk and not (before and fresh)
            recent = self._is_recent(record.received)
            presence = Presence(roles(live), roles(fresh), roles(deleted), recent, put_back)
            yield record, presence, self._synced is not None and key not in self._not_moved

    def _catch_up(self, marks: dict[str, FolderState]) -> bool:
        """Read the folders that differ from their marks, and say whether there were any."""
        turned = self._turned_kept(marks)
        gone = self._marks.keys() - marks.keys()
        for name in gone:
            self._drop(self._copies(name))
            del self._marks[name]
        pending = self._unsettled() - self._visited
        due = [name for name, mark in marks.items() if mark != self._marks.get(name) or name in pending]
        read = [self._read(name, marks[name], name in turned) for name in due]
        return bool(gone) or any(read)

    def _turned_kept(self, marks: Mapping[str, FolderState]) -> set[str]:
        """Junk or Trash that is renamed, or given another role in the config, rescues nothing."""
        others = {name: old for name, old in self._marks.items() if old.role not in HAM_SIDE}
        renamed = {
            old.status.validity
            for name, old in others.items()
            if name not in marks or marks[name].status.validity != old.status.validity
        }
        return {
            name
            for name, mark in marks.items()
            if mark.role in HAM_SIDE
            and (name in others or (name not in self._marks and mark.status.validity in renamed))
        }

    def _unsettled(self) -> set[str]:
        blind = {name for name, mark in self._marks.items() if mark.role in _READ and not mark.status.modseq}
        doubled = (record for record in self._index.records.values() if blind and len(record.copies) > 1)
        return blind & {
            copy.folder
            for record in doubled
            if (roles := self._index.roles(record.copies)) & SPAM_SIDE and roles & HAM_SIDE
            for copy in record.copies
        }

    def _read(self, name: str, mark: FolderState, turned_kept: bool) -> bool:
        self._visited.add(name)
        old, opened = self._marks.get(name), mark.status
        if mark.role in _READ:
            opened = self._session.examine(name) or FolderStatus()
            if not (opened.validity and mark.status.validity):
                self.closed.add(name)
                return False
            if opened.validity != mark.status.validity:
                return True
        if old and (old.role, old.status.validity) == (mark.role, opened.validity):
            self._refresh(name, old.status, opened)
        elif old:
            self._drop(self._copies(name))
        self._marks[name] = mark
        if mark.role in _READ:
            self._add_newest(name, old if old and old.role is mark.role else None, turned_kept)
        return True

    def _refresh(self, name: str, old: FolderStatus, now: FolderStatus) -> None:
        copies = self._copies(name)
        present = self._session.present(sorted(copies))
        self._drop({uid: found for uid, found in copies.items() if uid not in present})
        since = old.modseq if old.modseq <= now.modseq else 0
        for uid, flags in self._session.flags(sorted(present & copies.keys()), since).items():
            key, copy = copies[uid]
            if copy.flags != flags:
                record = self._touch(key)
                copy.flags = flags
                if flags & Flag.READ and record.read is None:
                    record.read = self._now

    def _add_newest(self, name: str, old: FolderState | None, turned_kept: bool) -> None:
        role, status = self._marks[name]
        renumbered = old and old.status.validity != status.validity
        uids = range(old.status.next_uid if old and not renumbered else 1, status.next_uid)
        most = MOST_RECORDS
        if role is Role.SENT or (self._synced is None and role is Role.KEPT):
            most = FIRST_OF_INBOX if role is Role.SENT or name.upper() == "INBOX" else FIRST_OF_OTHERS
        newest = self._session.newest(uids, most)
        if len(newest) == most and role in SPAM_SIDE and self._synced is not None and not renumbered:
            self.overflow += min(len(uids), status.messages) - most
        for header in self._session.headers(newest):
            copy = Copy(name, header.uid, header.flags)
            if role is Role.SENT:
                self.sent_messages += filter(None, [sent_message(copy, header)])
                continue
            key = delivery(header.start)
            known = key in self._index.records
            # Old mail that a new UIDVALIDITY brings to light may have lain there all along.
            if turned_kept or (renumbered and not known and not self._is_recent(header.received)):
                self._not_moved.add(key)
            if role is Role.JUNK and old and not renumbered:
                self._came_into_junk.add(key)
            self._add(key, copy, header)

    def _add(self, key: bytes, copy: Copy, header: FetchedHeader) -> None:
        read = min(header.received, self._now)
        if key in self._index.records:
            read = self._now
        else:
            start = header.start
            self._index.records[key] = Record(digest(start), our_verdict(start), read)
        record = self._touch(key)
        record.copies = [*record.copies[-(MOST_COPIES - 1) :], copy]
        record.moved = self._now
        if copy.flags & Flag.READ and record.read is None:
            record.read = read

    def _drop(self, copies: Mapping[int, tuple[bytes, Copy]]) -> None:
        for key, copy in copies.values():
            record = self._touch(key)
            record.copies.remove(copy)
            record.moved = self._now

    def _copies(self, name: str) -> dict[int, tuple[bytes, Copy]]:
        records = self._index.records.items()
        return {
            copy.uid: (key, copy) for key, record in records for copy in record.copies if copy.folder == name
        }

    def _touch(self, key: bytes) -> Record:
        record = self._index.records[key]
        if key not in self._held_before:
            self._held_before[key] = {(copy.folder, self._marks[copy.folder].role) for copy in record.live}
        return record

    def _is_recent(self, received: int) -> bool:
        return received >= (self._synced or 0) - _CLOCK_SKEW
