"""A site of 30 users in 3 domains, run by the daemon's own code from delivery to the next model.

Only the MTA and the IMAP server are left out. There is no DNS, so no sender is authenticated.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from spamd.config import Settings
from spamd.evaluation.account import watch
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import Knowledge
from spamd.filter.screening import Reading, decide, reading_of
from spamd.imap.folders import Role
from spamd.imap.outcome import moment
from spamd.imap.parser import Parsed
from spamd.imap.records import DAY
from spamd.labels import Label, Source, Verdict
from spamd.learning.follower import LedgerFollower
from spamd.learning.knowledge import FOLLOWERS
from spamd.mail.delivery import Delivery
from spamd.mail.features import Features
from spamd.mail.mailing_lists import is_discussion
from spamd.mail.parse import Mail
from spamd.store import opinions
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Lesson
from spamd.store.votes import POSTMASTER, Vote

USERS = [f"user{number}@{domain}.example" for number in range(10) for domain in "abc"]
DAYS = 60


class Message(NamedTuple):
    label: Label
    digest: bytes
    mail: Mail


class Delivered(NamedTuple):
    user: str
    key: bytes
    junked: bool


class Copies:
    """Each user's copy of each message. The sites that get the same mail share them, and read each once."""

    def __init__(self) -> None:
        self._copies: dict[bytes, Parsed] = {}
        self._readings: dict[int, Reading] = {}

    def of(self, message: Message, user: str) -> Parsed:
        """Each copy is a message of its own, as bulk mail is."""
        digest = blake2b(message.digest + user.encode(), digest_size=16).digest()
        if digest not in self._copies:
            self._copies[digest] = Parsed(digest, _addressed(message.mail, user))
        return self._copies[digest]

    def read(self, mail: Mail) -> Reading:
        if id(mail) not in self._readings:  # The reading keeps the mail alive, so the id stays its own.
            self._readings[id(mail)] = reading_of(mail)
        return self._readings[id(mail)]

    def features_of(self, lesson: Lesson) -> Features:
        if lesson.digest not in self._copies:
            self._copies[lesson.digest] = Parsed(lesson.digest, lesson.mail)
        return self.read(self._copies[lesson.digest].mail).features


class Site:
    def __init__(self, database: Database, lessons: list[Message], copies: Copies) -> None:
        self.ledger, self._settings, self._copies = Ledger(database), database.settings, copies
        self.began = self.now = int(time.time()) // DAY * DAY
        self.ledger.teach(
            [Vote(one.digest, one.mail, one.label, Source.POSTMASTER, POSTMASTER) for one in lessons]
        )
        self.accounts = {account.name: account for account in watch(database, USERS, self.score)}
        self._model = LedgerFollower.beginner(self.ledger)
        self._preferences, self._knowledge = FOLLOWERS["preferences"](), Knowledge()
        self._publish()

    def score(self, mail: Mail) -> float | None:
        score = self._model.learner.scorer.score(self._copies.read(mail).features, self._settings.model.kind)
        return score.value if score.trained else None

    def is_junked(self, message: Message, user: str) -> bool:
        return self._verdict(self._copies.of(message, user).mail, user) is Verdict.SPAM

    def deliver(self, message: Message, user: str) -> Delivered:
        copy = self._copies.of(message, user)
        verdict = self._verdict(copy.mail, user)
        key = self.accounts[user].deliver(copy, verdict, self.now)
        return Delivered(user, key, verdict is Verdict.SPAM)

    def file_as(self, delivered: Delivered, label: Label) -> None:
        """The user moves the mail, if it is not where they want it."""
        if delivered.junked != (label is Label.SPAM):
            self.accounts[delivered.user].move(delivered.key, Role.KEPT if delivered.junked else Role.JUNK)
            self.sync(delivered.user)

    def sync(self, user: str) -> None:
        if self.accounts[user].sync(self.now):
            self._publish()

    def end_day(self) -> None:
        """To save time the model is rebuilt only weekly, so a withdrawn lesson lasts longer than it would."""
        with self.ledger.database.write():
            for account in self.accounts.values():
                account.sync(self.now)
            self.ledger.expire(moment(self.now))
        weekend = (self.now - self.began) // DAY % 7 == 6
        if weekend and self._model.mark.revision != self.ledger.head().revision:
            self._model = LedgerFollower.beginner(self.ledger)
        self._publish()

    def held(self) -> Counter[str]:
        """The messages that wait for review, by the reason."""
        held = Counter[str]()
        with self.ledger.database.read() as connection:
            for batch in opinions.held(connection):
                held[batch.reason.value] += batch.messages
        return held

    def _publish(self) -> None:
        list(self._model.catch_up(self._copies.features_of))
        if preferences := self._preferences(self.ledger.database):
            self._knowledge = Knowledge(preferences=preferences)

    def _verdict(self, mail: Mail, user: str) -> Verdict:
        reading, scorer = self._copies.read(mail), self._model.learner.scorer
        return decide(reading, Envelope((user,)), scorer, self._settings, self._knowledge).decision.verdict


@contextmanager
def running(lessons: list[Message], copies: Copies) -> Iterator[Site]:
    with TemporaryDirectory(dir="/dev/shm") as folder, Database.open(Settings(data=Path(folder))) as database:
        yield Site(database, lessons, copies)


def with_recipient(mail: Mail, user: str) -> Mail:
    """Mail from a discussion list keeps the list's address."""
    return mail if is_discussion(mail) else replace(mail, fields=mail.fields | {"to": user})


def _addressed(mail: Mail, user: str) -> Mail:
    """Each sender keeps to one network."""
    client = ".".join(map(str, (11, *crc32(mail.sender.encode()).to_bytes(4)[:3])))
    return replace(with_recipient(mail, user), delivery=Delivery(client))
