"""One pass over one account: list the folders, scan them, gather the opinions, commit.

The index and the opinions commit in one transaction, so a pass that fails anywhere has not happened, and
the next one finds the same moves. A pass that finds the folders unchanged does not touch the database.
"""

import time
from functools import partial
from threading import Event

import structlog

from spamd.config.feedback import Policy
from spamd.imap import activity, deleted, feedback, sampling, wastebaskets
from spamd.imap.accounts import Account
from spamd.imap.context import WatchContext
from spamd.imap.fetcher import Fetcher
from spamd.imap.folders import REPORTS, SPAM_SIDE, Role
from spamd.imap.login import ImapError
from spamd.imap.moves import Change
from spamd.imap.outcome import Outcome, moment
from spamd.imap.parser import Parser
from spamd.imap.records import DAY, MailboxIndex, Summary
from spamd.imap.scan import Scan, folder_states
from spamd.imap.sent import SentMessage, first_and_last
from spamd.imap.session import ImapSession
from spamd.labels import Label
from spamd.learning import opinions, policy, traffic
from spamd.mail.headers import value
from spamd.store import correspondents, recalls, samples, watching
from spamd.store.history.record import Record
from spamd.store.ledger import Ledger

#: Mail grows old enough to sample while its folder stays as it is, so the index is reviewed this often.
_REVIEW_SECONDS = 3600
#: Without CONDSTORE a keyword changes no status, and is found only by a review.
_REVIEW_SECONDS_WITHOUT_MODSEQ = 120
_ENOUGH_HAM = 200

log = structlog.get_logger()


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
        settings, key, now = self.context.settings, self.account.key, int(time.time())
        list_folders = partial(folder_states, session, self.account, settings.feedback)
        folders, review = list_folders(self._summary.wastebaskets), time.monotonic() >= self._review_at
        unfinished = self._summary.unsettled or any(retry.due <= now for retry in self._summary.retries)
        if folders == self._summary.folders and not (review or unfinished):
            return False
        revision, rows = watching.load(self.context.database, key)
        index = MailboxIndex.decode(rows)
        list_again = partial(list_folders, index.summary.wastebaskets)
        if index.summary.wastebaskets != self._summary.wastebaskets:  # As after a restart.
            folders = list_again()
        with Parser(settings.daemon.deadline) as parser:
            fetcher = Fetcher(session, parser, index.summary, key.name, now)
            scan = Scan(session, fetcher, index, now)
            signs, changes = scan.run(folders, list_again, review), list(scan.log.changes())
            outcome = Outcome(index, settings, key.name, now, fetcher.message, self.context.current_score)
            # Read after the scan: a recall notes each move before it makes it.
            own_moves = recalls.own_moves(self.context.database, key)
            seen_moves = feedback.follow(outcome, changes, signs, own_moves)
            wastebaskets.notice(outcome)
            self._sample(outcome, scan)
            gone = self._deleted_samples(session, outcome)
            self._replace_spam_samples(outcome, gone)
        self._note_overflow(index.summary, scan.overflow, now)
        index.prune(now)
        if new_rows := index.changes(rows):
            index.summary.synced = now
            arrivals = scan.log.arrivals.values()
            headers = {one.record.digest: one.header for one in arrivals if one.role not in REPORTS}
            records = self.context.history.records(
                {*headers, *(opinion.digest for opinion in outcome.opinions)}
            )
            with self.context.database.write():
                revision = self._save(revision, new_rows | index.summary.row(), outcome.held_back)
                self._teach(outcome, scan.sent_messages, headers, records)
                recalls.forget_own_moves(self.context.database, key, seen_moves)
                samples.note_deleted(self.context.database, key.name, gone)
                self._note_deleted_forgeries(changes)
            self.context.history.note(activity.actions(outcome, arrivals, changes))
        self._summary, self._revision = index.summary, revision
        if review:
            pause = _REVIEW_SECONDS if session.has_modseq else _REVIEW_SECONDS_WITHOUT_MODSEQ
            self._review_at = time.monotonic() + pause
        for name in scan.closed & folders.keys():
            if folders[name].role in SPAM_SIDE or name.upper() == "INBOX":
                raise ImapError(f"the server will not open the folder {name!r}: see its log")
        return bool(new_rows)

    def wait(self, session: ImapSession, seconds: float, cancel: Event) -> None:
        """IDLE shows one folder. It is Junk, which every move that teaches either enters or leaves."""
        folders = self._summary.folders
        reports = [name for name, state in folders.items() if state.role in REPORTS]
        junk = [name for name, state in folders.items() if state.role is Role.JUNK]
        busiest = max(junk, key=lambda name: folders[name].status.next_uid, default=None)
        name = busiest or next(iter(reports), "INBOX")
        if session.can_idle and name in folders:
            session.idle(name, folders[name].status, reports, seconds, cancel)
        else:
            cancel.wait(seconds)

    def _sample(self, outcome: Outcome, scan: Scan) -> None:
        context, summary, sent = self.context, outcome.index.summary, scan.sent_messages
        # Only IMAP can put mail with an old date into a mailbox.
        arrivals = scan.log.arrivals.values()
        summary.uses_imap |= not all(scan.log.is_recent(arrival.record.received) for arrival in arrivals)
        sampling.note_habits(outcome.index, sent)
        if context.settings.feedback.samples_at_first and not summary.first_sample_taken:
            lacks_ham = Ledger(context.database).counts()[Label.HAM] < _ENOUGH_HAM
            lists = {value(one.header, "list-id") for one in arrivals if one.role is Role.KEPT}
            sampling.sample_first(outcome, policy.first_samples(context.accounts), sent, lacks_ham, lists)
        elif context.settings.feedback.samples:
            sampling.sample(outcome, policy.daily_samples(context.accounts), sent)

    def _deleted_samples(self, session: ImapSession, outcome: Outcome) -> set[bytes]:
        index, untracked = outcome.index, []
        if index.summary.samples_checked != outcome.now // DAY:
            index.summary.samples_checked = outcome.now // DAY
            # The ledger does not know this pass yet, which may have replaced a sample by a report.
            changed = {*outcome.withdrawals, *(opinion.digest for opinion in outcome.opinions)}
            taken = samples.of_user(self.context.database, outcome.user)
            untracked = deleted.match_ledger(
                index, [s for s in taken if s.digest not in changed], outcome.now
            )
        return deleted.deleted_samples(session, index, untracked)

    def _replace_spam_samples(self, outcome: Outcome, gone: set[bytes]) -> None:
        taken = samples.of_user(self.context.database, outcome.user) if gone else []
        outcome.index.summary.spam_samples_owed += sum(
            s.label is Label.SPAM for s in taken if s.digest in gone
        )
        if self.context.settings.feedback.samples:
            sampling.sample_junk(outcome)

    def _note_deleted_forgeries(self, changes: list[Change]) -> None:
        """The sender checks take samples too, of mail that nobody reported."""
        database, records = self.context.database, (change.record for change in changes)
        if gone := {record.digest for record in records if not (record.live or record.lost)}:
            samples.note_deleted(database, traffic.TEACHER, samples.among(database, traffic.TEACHER, gone))

    def _note_overflow(self, summary: Summary, count: int, now: int) -> None:
        if count and self.context.settings.feedback.policy is not Policy.NONE:
            shown = now - summary.overflowed < watching.HELD_BACK_SHOWN.total_seconds()
            summary.overflow, summary.overflowed = summary.overflow * shown + count, now
            log.warning("messages not read", user=self.account.key.name, messages=count)

    def _save(self, revision: int, rows: dict[bytes, bytes | None], held_back: int) -> int:
        context, key = self.context, self.account.key
        revision = watching.save(context.database, key, context.holder, revision, rows, held_back)
        if held_back:
            limit = context.settings.feedback.daily_limit
            log.warning("lessons held back", user=key.name, messages=held_back, daily_limit=limit)
        return revision

    def _teach(
        self,
        outcome: Outcome,
        sent_messages: list[SentMessage],
        headers: dict[bytes, bytes],
        records: dict[bytes, list[Record]],
    ) -> None:
        database, user = self.context.database, outcome.user
        for sent, recipients in first_and_last(sent_messages).items():
            correspondents.add(database, recipients, moment(sent))
        opinions.note_deliveries(database, user, headers, records=records)
        for digest in outcome.withdrawals:
            opinions.withdraw(database, user, digest)
        opinions.consider(database, user, outcome.opinions, records=records)
