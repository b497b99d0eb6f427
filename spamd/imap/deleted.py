"""Finds an account's samples whose mail has been deleted, so that their excerpts can go too."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

from spamd.imap.folders import SPAM_SIDE, WATCHED
from spamd.imap.outcome import moment
from spamd.imap.records import DAY, GONE_DAYS, Basis, Copy, MailboxIndex, Placement, Record
from spamd.imap.session import ImapSession
from spamd.mail.headers import our_verdict
from spamd.mail.identity import delivery, digest
from spamd.store.samples import Sample


def match_ledger(index: MailboxIndex, samples: Sequence[Sample], now: int) -> list[Sample]:
    """Mark the records of the ledger's samples, and return the samples that have no record.

    The first release marked none, and kept no record of older mail.
    """
    untracked = {sample.digest: sample for sample in samples}
    in_ledger = set(untracked)
    for record in index.records.values():
        if in_ledger.intersection(record.digests):
            record.basis = Basis.SAMPLE
            for one in record.digests:
                untracked.pop(one, None)
        elif record.basis is Basis.SAMPLE and max(record.moved, record.read or 0) < now - GONE_DAYS * DAY:
            record.basis = None
    return list(untracked.values())


def deleted_samples(session: ImapSession, index: MailboxIndex, untracked: Iterable[Sample]) -> set[bytes]:
    """Return their digests. Mail that the index has lost track of is looked for first."""
    records = index.records.values()
    gone = [record for record in records if record.basis is Basis.SAMPLE and not record.live]
    sought = {
        one.digest: Record(one.digest, None, int(one.arrived.timestamp()), vote=one.label)
        for one in untracked
    }
    if not (gone or sought):
        return set()
    _look_for(session, index, sought | {record.digest: record for record in gone if record.lost})
    deleted = {one for record in (*gone, *sought.values()) for one in record.digests}
    still_held = {one for record in records if record.live for one in record.digests}
    for record in gone:
        record.basis = Basis.SAMPLE if record.live else None
    return deleted - still_held


def _look_for(session: ImapSession, index: MailboxIndex, sought: Mapping[bytes, Record]) -> None:
    periods = _periods(moment(record.received).date() for record in sought.values())
    known = {(copy.folder, copy.uid) for record in index.records.values() for copy in record.copies}
    for name, (role, status, *_) in index.summary.folders.items():
        if not (periods and role in WATCHED and (opened := session.examine(name))):
            continue
        if opened.validity != status.validity:
            continue
        found = (uid for start, end in periods for uid in session.search("SINCE", start, "BEFORE", end))
        uids = [uid for uid in found if uid < status.next_uid and (name, uid) not in known]
        for fetched in session.headers(uids):
            if record := sought.get(digest(fetched.start)):
                record = index.records.setdefault(delivery(fetched.start), record)
                record.copies.append(Copy(name, fetched.uid, fetched.flags))
                record.verdict, record.lost = our_verdict(fetched.start), False
                record.basis, record.no_sample = Basis.SAMPLE, True
                record.placement = Placement.JUNKED if role in SPAM_SIDE else Placement.KEPT


def _periods(days: Iterable[date]) -> list[tuple[date, date]]:
    """With a day to spare on each side, as the server's days are not those of UTC."""
    periods: list[tuple[date, date]] = []
    for day in sorted(set(days)):
        start = day - timedelta(1)
        if periods and start <= periods[-1][1]:
            start = periods.pop()[0]
        periods.append((start, day + timedelta(2)))
    return periods
