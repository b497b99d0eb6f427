"""Turns what a scan saw into an account's votes, within its daily allowances, and samples its mail.

It does no I/O of its own: mail comes through `fetch`, and the result is for the caller to commit.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter

from spamd.config.feedback import Feedback, Policy
from spamd.imap import moves
from spamd.imap.folders import Role
from spamd.imap.records import DAY, Copy, MailboxIndex, Placement, Record
from spamd.imap.replies import Flag
from spamd.imap.sent import SentMessage
from spamd.labels import Label, Source, Verdict
from spamd.learning import policy
from spamd.learning.policy import Teach
from spamd.mail.features import correspondent
from spamd.mail.parse import Mail, text_only
from spamd.store.votes import Vote

#: Gives the verdict of the model that is scoring now.
CurrentVerdict = Callable[[Mail], Verdict]

_OWN_ADDRESSES = 20
_SENT = Teach(Label.HAM, Source.SENT)


@dataclass
class Teaching:
    index: MailboxIndex
    feedback: Feedback
    teacher: str
    now: int
    #: Gives None for mail that has gone meanwhile.
    fetch: Callable[[Copy], Mail | None]
    current_verdict: CurrentVerdict
    votes: list[Vote] = field(default_factory=list)
    #: Digests.
    withdrawals: list[bytes] = field(default_factory=list)
    held_back: int = 0

    def __post_init__(self) -> None:
        summary = self.index.summary
        if summary.day != self.now // DAY:
            summary.day, summary.taught = self.now // DAY, {}

    def follow(self, presences: Iterable[tuple[Record, moves.Presence, bool]], overflow: int) -> None:
        """Teach what the user's moves say."""
        steps = []
        for record, presence, by_user in presences:
            placement, event = moves.step(record, presence)
            if by_user and event and (response := policy.respond(self.feedback, event)):
                steps.append((record, placement, response))
            else:
                _settle(record, placement)
        # When the allowance runs short: corrections before news, moves before samples, new before old.
        steps.sort(key=lambda step: (not step[0].vote, step[2] == policy.SPAM_SAMPLE, -step[0].received))
        for record, placement, response in steps:
            if self._respond(record, response):
                _settle(record, placement)
        self.held_back += overflow if self.feedback.policy is not Policy.NONE else 0

    def note_senders(self, sent_messages: Sequence[SentMessage]) -> None:
        summary = self.index.summary
        senders = [sender for sent_message in sent_messages for sender in sorted(sent_message.senders)]
        summary.own_addresses = list(dict.fromkeys([*summary.own_addresses, *senders]))[-_OWN_ADDRESSES:]

    def sample_first(self, most: int, sent_messages: Sequence[SentMessage], site_lacks_ham: bool) -> None:
        """Learn the newest of what the account held when we came, and pass over the rest for good."""
        self.index.summary.first_sample_taken = True
        spam, reported_ham = [], []
        for record in self._newest_first():
            roles = self.index.roles(record.live)
            if Role.SPAM_REPORTS in roles or (roles == {Role.JUNK} and record.verdict is not Verdict.SPAM):
                spam.append(record)
            elif Role.HAM_REPORTS in roles:
                reported_ham.append(record)
        for records, lesson in ((spam, policy.SPAM_SAMPLE), (reported_ham, policy.HAM_SAMPLE)):
            for record in [record for record in records if not record.vote][:most]:
                self._teach(record, lesson)
        kept = self._read_and_kept(self.feedback.sample_after_days)
        if not kept and site_lacks_ham:  # After an import, all mail may bear today's date.
            kept = self._read_and_kept(0)
        self._sample_sent(sent_messages, most - self._sample_kept(kept, most))
        for record in kept:
            record.no_sample = True

    def sample(self, most_a_day: int, sent_messages: Sequence[SentMessage]) -> None:
        taught = self.index.summary.taught
        if (room := most_a_day - taught.get("kept", 0)) > 0 and (
            count := self._sample_kept(self._read_and_kept(self.feedback.sample_after_days), room)
        ):
            taught["kept"] = taught.get("kept", 0) + count
        if count := self._sample_sent(sent_messages, most_a_day - taught.get("sent", 0)):
            taught["sent"] = taught.get("sent", 0) + count

    def _respond(self, record: Record, response: Teach | policy.Undo) -> bool:
        """Return False if the mail has moved on, so that the next pass must decide again."""
        taught = self.index.summary.taught
        if response is not policy.UNDO:
            # Another filter's haul in Junk must leave room for the user's own reports.
            limit = self.feedback.daily_limit if response.source is Source.MOVE else self._half_limit
            if taught.get(response.label, 0) < limit:
                done = self._teach(record, response)
                taught[response.label.value] = taught.get(response.label, 0) + done
                return done
            self.held_back += 1
            if record.vote in (None, response.label):
                return True
        self.withdrawals.append(record.digest)
        record.vote = None
        return True

    @property
    def _half_limit(self) -> int:
        return (self.feedback.daily_limit + 1) // 2

    def _teach(self, record: Record, lesson: Teach, mail: Mail | None = None) -> bool:
        mail = mail or self._mail(record)
        if mail:
            self._vote(record.digest, mail, lesson, record.received)
            record.vote, record.no_sample = lesson.label, True
        return bool(mail)

    def _vote(self, digest: bytes, mail: Mail, lesson: Teach, arrived: int) -> None:
        self.votes.append(Vote(digest, mail, *lesson, self.teacher, moment(arrived)))

    def _mail(self, record: Record) -> Mail | None:
        return next(filter(None, map(self.fetch, reversed(record.live))), None)

    def _newest_first(self) -> list[Record]:
        newest_uid_first = reversed(self.index.records.values())
        return sorted(newest_uid_first, key=attrgetter("received"), reverse=True)

    def _read_and_kept(self, days: float) -> list[Record]:
        # By digest, so that mail of which another delivery went to Junk is left out too.
        no_sample = {record.digest for record in self.index.records.values() if record.no_sample}
        return [
            record
            for record in self._newest_first()
            if record.digest not in no_sample
            and record.read is not None
            and record.read <= self.now - days * DAY
            and self.index.roles(record.live) == {Role.KEPT}
            and _flags(record) & (Flag.READ | Flag.UNFIT) == Flag.READ
        ]

    def _sample_kept(self, records: Sequence[Record], most: int) -> int:
        """Mail from the user's own address is either forged, or shows the headers that forgers copy."""
        own = {*self.index.summary.own_addresses, correspondent(self.teacher)}
        count = 0
        for record in records:
            if count >= most:
                break
            if mail := self._mail(record):
                record.no_sample = True
                valued = bool(_flags(record) & Flag.VALUED)
                fit = policy.is_sampled(record.verdict, self.current_verdict(mail), valued=valued)
                if fit and correspondent(mail.sender) not in own:
                    count += self._teach(record, policy.HAM_SAMPLE, mail)
        return count

    def _sample_sent(self, sent_messages: Sequence[SentMessage], most: int) -> int:
        """The current_verdict keeps out spam that the user forwarded, or answered with a quote."""
        before = len(self.votes)
        if self.feedback.learn_sent:
            for sent_message in sorted(sent_messages, key=attrgetter("sent"), reverse=True)[: max(most, 0)]:
                if (mail := self.fetch(sent_message.copy)) and self.current_verdict(
                    text := text_only(mail)
                ) is not Verdict.SPAM:
                    self._vote(sent_message.digest, text, _SENT, sent_message.sent)
        return len(self.votes) - before


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(max(seconds, 0), UTC)


def _settle(record: Record, placement: Placement) -> None:
    record.placement = placement
    record.no_sample |= placement is not Placement.KEPT


def _flags(record: Record) -> int:
    flags = 0
    for copy in record.live:
        flags |= copy.flags
    return flags
