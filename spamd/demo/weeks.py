"""Lives through four weeks at an invented site: the real filter judges each message, and users correct it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from spamd.demo.imap import Mailboxes, Stored
from spamd.demo.invention import Invented, Inventor
from spamd.filter.knowledge import Knowledge
from spamd.filter.lists import Lists
from spamd.filter.record import record_of
from spamd.filter.screening import decide, read
from spamd.imap.accounts import Account
from spamd.labels import Label, Source, Verdict
from spamd.learning.opinion import Opinion
from spamd.learning.opinions import consider
from spamd.learning.trainer import current
from spamd.mail.headers import header
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store import clock, lists, watching
from spamd.store.database import Database
from spamd.store.history import actions, records, search
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.history.search import Search
from spamd.store.ledger import Ledger, Vote
from spamd.store.lists import Entry, Kind
from spamd.store.votes import POSTMASTER

DAYS = 28
_FIRST_LESSONS = 300
#: Where a message lies, by whether it was junked and whether its user moved it. Users delete spam.
_FOLDERS = {(False, False): "INBOX", (True, False): "Junk", (True, True): "INBOX", (False, True): "Trash"}
_ENTRIES = (
    Entry(Kind.ALLOW, "orders@printer.example", note="Proofs must never go to Junk"),
    Entry(Kind.ALLOW, "library.example", "example.com"),
    Entry(Kind.BLOCK, "203.0.113.0/28", note="Sends nothing but spam"),
)


class Weeks:
    def __init__(
        self, database: Database, history: History, inventor: Inventor, mailboxes: Mailboxes
    ) -> None:
        self._database, self._history, self._inventor, self._mailboxes = (
            database,
            history,
            inventor,
            mailboxes,
        )
        self._now, self._dice = datetime.now(UTC), self._inventor.dice
        self._records: list[Record] = []
        self._acts: list[UserAction] = []
        #: The watcher dates these by when it first sees them, so they are to be noted after its first pass.
        self.readings: list[UserAction] = []
        self._opinions: dict[str, list[Opinion]] = defaultdict(list)
        self._knowledge = Knowledge(lists=Lists(_ENTRIES))

    def live(self) -> None:
        lists.add(self._database, _ENTRIES)
        self._list_accounts()
        clock.trusted_now(self._database)  # Or the back-dated lessons would look like a leap of the clock.
        self._teach_saved_mail()
        for ago in range(DAYS - 1, -1, -1):
            if ago % 7 == 6:
                self._scorer = current(self._database).scorer
            for mail in self._day(self._now - timedelta(ago)):
                self._read(mail, self._deliver(mail))
            self._save(self._now - timedelta(ago))
        self._phish()
        self._junk_an_inbox(self._inventor.users[-1])
        self._save(self._now)

    def _list_accounts(self) -> None:
        """As the watcher would have. A move is weighed by how many other users there are."""
        keys = [Account(table, str(table.user)).key for table in self._database.settings.imap.accounts]
        watching.claim(self._database, "demo", dict.fromkeys(keys, watching.Health()))
        watching.release(self._database, "demo")

    def _teach_saved_mail(self) -> None:
        saved = [self._inventor.any_mail(self._now - timedelta(DAYS), 0.5) for _ in range(_FIRST_LESSONS)]
        votes = [
            Vote(digest(one.raw), parse(one.raw), one.label, Source.POSTMASTER, POSTMASTER) for one in saved
        ]
        Ledger(self._database).teach(votes, self._now - timedelta(DAYS))

    def _day(self, end: datetime) -> Iterator[Invented]:
        """The mail of the 22 hours up to two hours before `end`. Less good mail comes at the weekend."""
        count, spam_share = (18, 0.7) if end.weekday() >= 5 else (44, 0.3)
        for minutes in sorted(
            (self._dice.uniform(120, 1440) for _ in range(count + self._dice.randrange(12))), reverse=True
        ):
            yield self._inventor.any_mail(end - timedelta(minutes=minutes), spam_share)

    def _deliver(self, mail: Invented) -> Record:
        settings = self._database.settings
        reading = read(mail.raw, settings, mail.envelope)
        screening = decide(reading, mail.envelope, self._scorer, settings, self._knowledge)
        record = record_of(mail.raw, mail.envelope, screening, settings, self._scorer)
        record.time = mail.time
        self._records.append(record)
        act = Act.JUNKED if record.verdict is Verdict.SPAM else Act.DELIVERED
        self._acts += [UserAction(record.digest, user, act, mail.time) for user in record.recipients]
        return record

    def _read(self, mail: Invented, record: Record, is_looked_at: bool = True) -> None:
        """Users put each message where it belongs, once they have looked at it."""
        later, is_junked = (
            mail.time + timedelta(minutes=self._dice.uniform(5, 40)),
            record.verdict is Verdict.SPAM,
        )
        for user in record.recipients:
            is_moved = is_looked_at and is_junked != (mail.label is Label.SPAM)
            is_read = is_moved or (not is_junked and self._dice.random() < (0.9 if is_looked_at else 0.3))
            folder = self._mailboxes[user][_FOLDERS[is_junked, is_moved]]
            folder.add(Stored(mail.raw, mail.time, r"\Seen" * is_read))
            self.readings += [UserAction(record.digest, user, Act.READ, later)] * is_read
            if is_moved:
                self._acts.append(
                    UserAction(record.digest, user, Act.RESCUED if is_junked else Act.REPORTED, later)
                )
                self._opinions[user].append(_opinion(mail.raw, mail.time, mail.label, record.score))

    def _phish(self) -> None:
        """Everyone gets it, and the first of them reports it."""
        for place, user in enumerate(self._inventor.users):
            mail = self._inventor.phish(user, self._now - timedelta(minutes=60, seconds=-7 * place))
            self._read(mail, self._deliver(mail), is_looked_at=place == 0)

    def _junk_an_inbox(self, user: str) -> None:
        """One user drags most of their inbox to Junk by accident."""
        inbox, junk = self._mailboxes[user]["INBOX"], self._mailboxes[user]["Junk"]
        scores = {
            record.digest: record.score for record in search.every(self._history, Search(recipient=user))
        }
        for uid in list(inbox.messages)[:45]:
            junk.add(mail := inbox.messages.pop(uid))
            self._opinions[user].append(
                _opinion(mail.raw, mail.arrived, Label.SPAM, scores[digest(mail.raw)])
            )

    def _save(self, now: datetime) -> None:
        records.write(self._history, self._records)
        actions.note(self._history, self._acts)
        for user, opinions in self._opinions.items():
            consider(self._database, user, opinions, now)
        self._records, self._acts, self._opinions = [], [], defaultdict(list)


def _opinion(raw: bytes, arrived: datetime, label: Label, score: float | None) -> Opinion:
    return Opinion(digest(raw), parse(raw), label, Source.MOVE, score, header(raw), arrived)
