"""One pass over one account: survey, scan, teach, commit.

The records and the lessons commit in one transaction, so a pass that fails anywhere has not happened, and
the next one finds the same moves. A pass that finds the folders unchanged does not touch the database.
"""

import time
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from threading import Event

import structlog

from spamd.config import Settings
from spamd.imap.accounts import Account
from spamd.imap.folders import REPORTS, SPAM_SIDE, Role
from spamd.imap.records import Copy, FolderState, MailboxIndex, Summary
from spamd.imap.scan import Scan, survey
from spamd.imap.sent import SentMessage, first_and_last
from spamd.imap.session import ImapError, ImapSession
from spamd.imap.teaching import CurrentVerdict, Teaching, moment
from spamd.labels import Label
from spamd.learning import policy
from spamd.mail.parse import Mail, parse
from spamd.store import correspondents, watching
from spamd.store.database import Database
from spamd.store.ledger import Ledger

#: Mail ripens for sampling while its folder stays as it is, so the records are gone through this often.
_REVIEW_SECONDS = 3600
_ENOUGH_HAM = 200

log = structlog.get_logger()


@dataclass
class WatchContext:
    """What the accounts of one daemon share."""

    settings: Settings
    database: Database
    #: The name under which this daemon holds its leases.
    holder: str
    current_verdict: CurrentVerdict
    accounts: int = 1


class Mailbox:
    def __init__(self, context: WatchContext, account: Account) -> None:
        self.context, self.account = context, account
        self._summary, self._revision = Summary(), -1
        self._review_at = 0.0

    def check_revision(self, revision: int) -> None:
        """Another host, or a restore, may have changed the records since the last pass."""
        if revision != self._revision:
            self._review_at = 0

    def sync(self, session: ImapSession) -> bool:
        """Make a pass, and say whether anything had changed."""
        marks = survey(session, self.account, self.context.settings.feedback)
        if (
            marks == self._summary.marks
            and not self._summary.unsettled
            and time.monotonic() < self._review_at
        ):
            return False
        revision, rows = watching.load(self.context.database, self.account.key)
        index, now = MailboxIndex.decode(rows), int(time.time())
        scan = Scan(session, index, now)
        scan.run(marks, self.account, self.context.settings.feedback)
        teaching = self._teach(session, scan, index, now)
        index.prune(now)
        if changes := index.changes(rows):
            index.summary.synced = now
            revision = self._commit(revision, changes | index.summary.row(), teaching, scan.sent_messages)
        self._summary, self._revision = index.summary, revision
        self._review_at = time.monotonic() + _REVIEW_SECONDS
        for name in scan.closed & marks.keys():
            if marks[name].role in SPAM_SIDE or name.upper() == "INBOX":
                raise ImapError(f"the server will not open the folder {name!r}: see its log")
        return bool(changes)

    def wait(self, session: ImapSession, seconds: float, cancel: Event) -> None:
        """IDLE shows one folder. It is Junk, which every move that teaches either enters or leaves."""
        marks = self._summary.marks
        reports = [name for name, mark in marks.items() if mark.role in REPORTS]
        junk = [name for name, mark in marks.items() if mark.role is Role.JUNK]
        name = max(junk, key=lambda name: marks[name].status.next_uid, default=None) or next(
            iter(reports), "INBOX"
        )
        if session.can_idle and name in marks:
            session.idle(name, marks[name].status, reports, seconds, cancel)
        else:
            cancel.wait(seconds)

    def _teach(self, session: ImapSession, scan: Scan, index: MailboxIndex, now: int) -> Teaching:
        context, feedback = self.context, self.context.settings.feedback
        fetch = partial(self._fetch, session, index.summary.marks)
        teaching = Teaching(index, feedback, self.account.key.name, now, fetch, context.current_verdict)
        teaching.follow(scan.presences(), scan.overflow)
        teaching.note_senders(scan.sent_messages)
        if feedback.samples_at_first and not index.summary.first_sample_taken:
            lacks_ham = Ledger(context.database).counts()[Label.HAM] < _ENOUGH_HAM
            teaching.sample_first(policy.first_samples(context.accounts), scan.sent_messages, lacks_ham)
        elif feedback.samples:
            teaching.sample(policy.daily_samples(context.accounts), scan.sent_messages)
        return teaching

    def _fetch(self, session: ImapSession, marks: dict[str, FolderState], copy: Copy) -> Mail | None:
        raw = session.message(copy.folder, marks[copy.folder].status.validity, copy.uid)
        return parse(raw, self.context.settings.site.authserv_ids) if raw else None

    def _commit(
        self,
        revision: int,
        changes: dict[bytes, bytes | None],
        teaching: Teaching,
        sent_messages: list[SentMessage],
    ) -> int:
        database, key, held_back = self.context.database, self.account.key, teaching.held_back
        ledger = Ledger(database)
        with database.write():
            revision = watching.save(database, key, self.context.holder, revision, changes, held_back)
            for sent, recipients in first_and_last(sent_messages).items():
                correspondents.add(database, recipients, moment(sent))
            for digest in teaching.withdrawals:
                ledger.withdraw(digest, key.name)
            # The order of digests mixes the labels. A long run of one would pull an online model its way.
            ledger.teach(sorted(teaching.votes, key=attrgetter("digest")))
        if held_back:
            limit = self.context.settings.feedback.daily_limit
            log.warning("lessons held back", user=key.name, messages=held_back, daily_limit=limit)
        return revision
