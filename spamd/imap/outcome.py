"""Gathers the opinions and withdrawals of one pass over one account, for the caller to commit.

It does no I/O of its own: mail comes through `fetch`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from spamd.config import Settings
from spamd.imap.parser import Parsed
from spamd.imap.records import DAY, Basis, Copy, MailboxIndex, Record
from spamd.labels import Label, Source, Verdict
from spamd.learning import policy
from spamd.learning.opinion import ODDITIES, Hint, Opinion
from spamd.learning.policy import Allow, Event, Teach
from spamd.mail.parse import Mail

#: Gives the score of the model that is scoring now, or None while it is untrained.
CurrentScore = Callable[[Mail], float | None]
#: An opinion with one of these hints is held for review, and changes nothing.
HELD = tuple(ODDITIES)


@dataclass
class Outcome:
    index: MailboxIndex
    settings: Settings
    user: str
    now: int
    #: Gives nothing for mail that has gone meanwhile, and several for a forward of several.
    fetch: Callable[[Copy], list[Parsed]]
    current_score: CurrentScore
    opinions: list[Opinion] = field(default_factory=list)
    #: Digests. They are withdrawn before the opinions are considered.
    withdrawals: list[bytes] = field(default_factory=list)
    #: What the user did, whatever it teaches.
    events: list[tuple[Record, Event]] = field(default_factory=list)
    #: Moves that were over the daily limit.
    held_back: int = 0

    def __post_init__(self) -> None:
        summary = self.index.summary
        if summary.day != self.now // DAY:
            summary.day, summary.taught = self.now // DAY, {}

    def used(self, allowance: str) -> int:
        return self.index.summary.taught.get(allowance, 0)

    def use(self, allowance: str, count: int = 1) -> None:
        if count:
            self.index.summary.taught[allowance] = self.used(allowance) + count

    def messages(self, record: Record) -> list[Parsed]:
        return next(filter(None, map(self.fetch, reversed(record.live))), [])

    def verdict(self, mail: Mail) -> Verdict:
        score, thresholds = self.current_score(mail), self.settings.thresholds
        if score is None:
            return Verdict.UNTRAINED
        if score >= thresholds.spam:
            return Verdict.SPAM
        return Verdict.UNSURE if score >= thresholds.unsure else Verdict.HAM

    def add(
        self, record: Record, messages: Sequence[Parsed], response: Teach | Allow, hint: Hint | None = None
    ) -> None:
        label, source = response if isinstance(response, Teach) else policy.HAM
        teaches, arrived = isinstance(response, Teach), moment(record.received)
        self.opinions += (
            Opinion(digest, mail, label, source, self.current_score(mail), header, arrived, hint, teaches)
            for digest, mail, header, _ in messages
        )
        if (digests := [message.digest for message in messages]) != [record.digest]:
            record.originals = digests
        record.no_sample = True
        if hint not in HELD:
            record.vote = label if teaches else None
        if source is not Source.MOVE:
            record.basis = Basis.SAMPLE
        elif hint not in HELD:
            record.basis = Basis.KEYWORD if hint is Hint.AUTOMATIC else Basis.MOVE

    def withdraw(self, record: Record) -> None:
        self.withdrawals += record.digests
        record.vote = record.basis = None


def label_of(response: Teach | Allow) -> Label:
    return response.label if isinstance(response, Teach) else Label.HAM


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(max(seconds, 0), UTC)
