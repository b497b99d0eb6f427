"""Chooses the mail that is learned with no move: a first sample of each account, then a little each day."""

from collections.abc import Collection, Sequence
from itertools import islice
from operator import attrgetter

from spamd.imap.folders import Role
from spamd.imap.moves import KEYWORDS
from spamd.imap.outcome import Outcome
from spamd.imap.records import DAY, Basis, MailboxIndex, Placement, Record
from spamd.imap.replies import Flag
from spamd.imap.sent import SentMessage
from spamd.labels import Label, Source, Verdict
from spamd.learning import policy
from spamd.learning.opinion import Hint
from spamd.learning.policy import Teach
from spamd.mail.features import correspondent
from spamd.mail.headers import our_verdict, value
from spamd.mail.parse import text_only

_OWN_ADDRESSES = 20
#: An Inbox of fewer messages may well have been read to the end by a person.
_POP3_SIZE = 5
#: Below this score, mail that we put in Junk may be good mail that its user has not found yet.
_PLAINLY_SPAM = 0.999
_SENT = Teach(Label.HAM, Source.SENT)


def note_habits(index: MailboxIndex, sent_messages: Sequence[SentMessage]) -> None:
    """Note the user's own addresses, and whether mail is only ever downloaded.

    POP3 marks all that it downloads as read, in order, and does nothing else.
    """
    summary = index.summary
    senders = [sender for message in sent_messages for sender in sorted(message.senders)]
    summary.own_addresses = list(dict.fromkeys([*summary.own_addresses, *senders]))[-_OWN_ADDRESSES:]
    inbox = []
    if not summary.uses_imap:
        copies = [copy for record in index.records.values() for copy in record.copies]
        inbox = sorted((copy for copy in copies if copy.folder.upper() == "INBOX"), key=attrgetter("uid"))
        read = [bool(copy.flags & Flag.READ) for copy in inbox]
        summary.uses_imap = (
            bool(sent_messages or summary.own_addresses)
            or read != sorted(read, reverse=True)
            or any(copy.flags & (Flag.VALUED | KEYWORDS) for copy in inbox)
            or any(copy.flags & Flag.READ and copy.folder.upper() != "INBOX" for copy in copies)
            or any(record.basis is Basis.MOVE for record in index.records.values())
        )
    summary.uses_pop3 = not summary.uses_imap and sum(bool(c.flags & Flag.READ) for c in inbox) >= _POP3_SIZE


def sample_first(
    outcome: Outcome,
    most: int,
    sent: Sequence[SentMessage],
    site_lacks_ham: bool,
    kept_lists: Collection[str] = (),
) -> None:
    """Learn the newest of what the account held when we came, and pass over the rest for good.

    `kept_lists` are the List-Ids of kept mail. Any other list in Junk is there by the user's own rule.
    """
    index = outcome.index
    index.summary.first_sample_taken = True
    spam, reported_ham = [], []
    for record in (record for record in _newest_first(index) if not (record.vote or record.basis)):
        roles = index.roles(record.live)
        if Role.SPAM_REPORTS in roles or (roles == {Role.JUNK} and record.verdict is not Verdict.SPAM):
            spam += [record] * (not record.flags & Flag.NOT_JUNK or Role.SPAM_REPORTS in roles)
        elif Role.HAM_REPORTS in roles:
            reported_ham.append(record)
    for record in spam[:most]:
        messages = outcome.messages(record)
        lists = {value(message.header, "list-id") for message in messages if not message.marked_by_other}
        if messages and (lists <= {"", *kept_lists} or Role.SPAM_REPORTS in index.roles(record.live)):
            outcome.add(record, messages, policy.SPAM_SAMPLE, Hint.FIRST_SIGHT)
    for record in reported_ham[:most]:
        if messages := outcome.messages(record):
            outcome.add(record, messages, policy.HAM_SAMPLE)
    kept = _read_and_kept(outcome, outcome.settings.feedback.sample_after_days)
    if not kept and site_lacks_ham:  # After an import, all mail may bear today's date.
        kept = _read_and_kept(outcome, 0)
    taken = _sample_kept(outcome, kept, most) if site_lacks_ham or not index.summary.uses_pop3 else 0
    _sample_sent(outcome, sent, most - taken)
    for record in kept:
        record.no_sample = True


def sample(outcome: Outcome, most_a_day: int, sent: Sequence[SentMessage]) -> None:
    if outcome.index.summary.uses_pop3:
        for record in outcome.index.records.values():
            record.no_sample |= record.read is not None
    elif (room := most_a_day - outcome.used("kept")) > 0:
        kept = _read_and_kept(outcome, outcome.settings.feedback.sample_after_days)
        outcome.use("kept", _sample_kept(outcome, sorted(kept, key=_is_kept_by_hand, reverse=True), room))
    outcome.use("sent", _sample_sent(outcome, sent, most_a_day - outcome.used("sent")))


def sample_junk(outcome: Outcome) -> None:
    """Replace the deleted samples of spam, once a day, or the site would be untrained as Junk expires."""
    index, summary = outcome.index, outcome.index.summary
    if not summary.spam_samples_owed or outcome.used("junk"):
        return
    unrescued = (
        record
        for record in _newest_first(index)
        if record.verdict is Verdict.SPAM
        and not (record.vote or record.basis or record.flags & Flag.NOT_JUNK)
        and record.received <= outcome.now - outcome.settings.feedback.sample_after_days * DAY
        and index.roles(record.live) == {Role.JUNK}
    )
    for record in islice(unrescued, summary.spam_samples_owed):
        outcome.use("junk")
        messages = outcome.messages(record)
        if messages and all((outcome.current_score(one.mail) or 0) >= _PLAINLY_SPAM for one in messages):
            outcome.add(record, messages, policy.SPAM_SAMPLE)
            summary.spam_samples_owed -= 1


def _newest_first(index: MailboxIndex) -> list[Record]:
    newest_uid_first = reversed(index.records.values())
    return sorted(newest_uid_first, key=attrgetter("received"), reverse=True)


def _read_and_kept(outcome: Outcome, days: float) -> list[Record]:
    # By digest, so that mail of which another delivery went to Junk is left out too.
    barred = {record.digest for record in outcome.index.records.values() if record.no_sample}
    return [
        record
        for record in _newest_first(outcome.index)
        if record.digest not in barred
        and record.read is not None
        and record.read <= outcome.now - days * DAY
        and outcome.index.roles(record.live) == {Role.KEPT}
        and record.flags & (Flag.READ | Flag.NO_SAMPLE) == Flag.READ
    ]


def _is_kept_by_hand(record: Record) -> bool:
    return record.filed or bool(record.flags & Flag.VALUED)


def _sample_kept(outcome: Outcome, records: Sequence[Record], most: int) -> int:
    """Mail from the user's own address is either forged, or shows the headers that forgers copy."""
    own = {*outcome.index.summary.own_addresses, correspondent(outcome.user)}
    before = len(outcome.opinions)
    for record in records:
        if len(outcome.opinions) - before >= most:
            break
        for message in outcome.messages(record):
            record.no_sample = True
            if correspondent(message.mail.sender) in own:
                continue
            if (
                policy.is_sampled(record.verdict, outcome.verdict(message.mail))
                and not message.marked_by_other
            ):
                outcome.add(record, [message], policy.HAM_SAMPLE)
            elif _is_kept_by_hand(record):
                outcome.add(record, [message], policy.HAM_SAMPLE, Hint.KEPT_BY_HAND)
    return len(outcome.opinions) - before


def _sample_sent(outcome: Outcome, sent: Sequence[SentMessage], most: int) -> int:
    """The model keeps out spam that the user forwarded, or answered with a quote."""
    before = len(outcome.opinions)
    newest = (
        sorted(sent, key=attrgetter("sent"), reverse=True) if outcome.settings.feedback.learn_sent else []
    )
    for one in newest[: max(most, 0)]:
        for message in outcome.fetch(one.copy):
            if outcome.verdict(text := text_only(message.mail)) is not Verdict.SPAM:
                new = Record(
                    one.digest, our_verdict(message.header), one.sent, [one.copy], Placement.KEPT, outcome.now
                )
                record = outcome.index.records.setdefault(one.key, new)
                outcome.add(record, [message._replace(mail=text, header=b"")], _SENT)
    return len(outcome.opinions) - before
