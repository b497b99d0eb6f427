"""Ways of putting a labelled stream of mail through a classifier. Each yields scores beside true labels.

As in the ledger, a message is learned once however often it comes, unless its label changes.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TypeVar

from spamd.config import Settings
from spamd.config.feedback import Feedback
from spamd.evaluation.account import watch
from spamd.evaluation.protocol import Classifier, Example, Scored
from spamd.imap.folders import Role
from spamd.imap.parser import Parsed
from spamd.imap.records import DAY
from spamd.labels import Label, Source, Verdict
from spamd.mail.identity import digest
from spamd.mail.mailboxes import indexed_bytes
from spamd.mail.parse import Mail
from spamd.store.database import Database
from spamd.store.ledger import PAGE, Ledger
from spamd.store.votes import OPPOSITE, POSTMASTER, Vote

T = TypeVar("T")

#: A stream has no clock, and sampling goes by days: it is taken for one mailbox that gets this many a day.
MESSAGES_A_DAY = 100
#: Classifiers have scales of their own. These stand for their verdicts, under the default thresholds.
_SCORES = {Verdict.HAM: 0.0, Verdict.UNSURE: 0.7, Verdict.SPAM: 1.0}


def examples(classifier: Classifier, index: Iterable[tuple[Label, str, Path]]) -> Iterator[Example]:
    for label, name, file in index:
        raw = indexed_bytes(file)
        yield Example(name, label, digest(raw), classifier.prepare(raw))


def shuffled(items: Sequence[T], seed: int) -> list[T]:
    return Random(seed).sample(items, len(items))


def mistakes(count: int, noise: float, seed: int) -> set[int]:
    """The positions, among `count` messages, of those whose label the user gets wrong."""
    return set(Random(f"mistakes {seed}").sample(range(count), round(count * noise)))


def online(classifier: Classifier, stream: Iterable[Example]) -> Iterator[Scored]:
    """Score each message, then learn it."""
    training = _Training(classifier)
    for example in stream:
        yield training.score(example)
        training.teach(example)


def holdout(classifier: Classifier, stream: Iterable[Example], train: int) -> Iterator[Scored]:
    """Learn the first `train` messages, and score the rest."""
    training, rest = _Training(classifier), iter(stream)
    for example in islice(rest, train):
        training.teach(example)
    yield from map(training.score, rest)


def feedback(
    classifier: Classifier,
    stream: Iterable[Example],
    settings: Feedback,
    train: int,
    wrong: Collection[int] = (),
) -> Iterator[Scored]:
    """Learn the first `train` messages; score the rest, and learn from what their reader then does.

    At the positions in `wrong`, the first `train` included, the reader takes the message for its opposite:
    reports ham, rescues spam, or leaves a wrong verdict be. The watcher's own code makes the lessons, in a
    temporary ledger.
    """
    with (
        TemporaryDirectory() as folder,
        Database.open(Settings(data=Path(folder), feedback=settings)) as database,
    ):
        site, numbered = _OneUserSite(classifier, Ledger(database)), enumerate(stream)
        believed = ((at, one, OPPOSITE[one.label] if at in wrong else one.label) for at, one in numbered)
        site.teach([(example, label) for _, example, label in islice(believed, train)])
        (account,) = watch(database, ["reader"], site.score)
        midnight = int(time.time()) // DAY * DAY
        for position, example, label in believed:
            now = midnight + position * DAY // MESSAGES_A_DAY
            prediction = classifier.classify(example.prepared)
            yield Scored(example.name, example.label, prediction.score, prediction.spam)
            key = account.deliver(Parsed(example.digest, site.mail_of(example)), prediction.verdict, now)
            if prediction.spam != (label is Label.SPAM):
                account.move(key, Role.KEPT if prediction.spam else Role.JUNK)
            if account.sync(now):
                site.follow()


class _Training:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._learned: dict[bytes, Label] = {}

    def score(self, example: Example) -> Scored:
        prediction = self._classifier.classify(example.prepared)
        return Scored(example.name, example.label, prediction.score, prediction.spam)

    def teach(self, example: Example) -> None:
        if self._learned.get(example.digest) is not example.label:
            self._learned[example.digest] = example.label
            self._classifier.learn(example.prepared, example.label, Source.POSTMASTER)


class _OneUserSite:
    """Has any classifier follow a ledger. It learns each new lesson, but cannot unlearn one."""

    def __init__(self, classifier: Classifier, ledger: Ledger) -> None:
        self._classifier, self._ledger = classifier, ledger
        self._examples: dict[str, Example] = {}
        self._position = 0

    def mail_of(self, example: Example) -> Mail:
        """Only the classifier can read an example, so the ledger gets a mail that names it."""
        self._examples[example.digest.hex()] = example
        return Mail(subject=example.digest.hex())

    def score(self, mail: Mail) -> float:
        return _SCORES[self._classifier.classify(self._examples[mail.subject].prepared).verdict]

    def teach(self, labelled: Iterable[tuple[Example, Label]]) -> None:
        votes = [
            Vote(one.digest, self.mail_of(one), label, Source.POSTMASTER, POSTMASTER)
            for one, label in labelled
        ]
        self._ledger.teach(votes)
        self.follow()

    def follow(self) -> None:
        while lessons := self._ledger.page(self._position, PAGE):
            for lesson in lessons:
                self._classifier.learn(
                    self._examples[lesson.digest.hex()].prepared, lesson.label, lesson.source
                )
            self._position = lessons[-1].position
