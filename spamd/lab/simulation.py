"""Ways of putting a labelled stream of mail through a classifier. Each yields scores beside true labels.

As in the ledger, a message is learned once however often it comes, unless its label changes.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import TypeVar

from spamd.config.imap import Feedback
from spamd.lab.protocol import Classifier, Example, Scored
from spamd.labels import Category, Label, Source
from spamd.learning import policy
from spamd.mail.identity import digest
from spamd.mail.mailboxes import indexed_bytes
from spamd.store.votes import RANKS

T = TypeVar("T")

OPPOSITE = {Label.SPAM: Label.HAM, Label.HAM: Label.SPAM}
#: What becomes of a message, by whether we marked it spam and what its reader takes it for. The rest is kept.
MOVES = {
    (False, Label.SPAM): policy.Event.REPORTED,
    (True, Label.SPAM): policy.Event.FILED,
    (True, Label.HAM): policy.Event.RESCUED,
}
#: A stream has no clock, and sampling goes by days: it is taken for one mailbox that gets this many a day.
MESSAGES_A_DAY = 100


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
    pupil = _Pupil(classifier)
    for example in stream:
        yield pupil.score(example)
        pupil.teach(example, example.label, Source.POSTMASTER)


def holdout(classifier: Classifier, stream: Iterable[Example], train: int) -> Iterator[Scored]:
    """Learn the first `train` messages, and score the rest."""
    pupil, rest = _Pupil(classifier), iter(stream)
    for example in islice(rest, train):
        pupil.teach(example, example.label, Source.POSTMASTER)
    yield from map(pupil.score, rest)


def feedback(
    classifier: Classifier,
    stream: Iterable[Example],
    settings: Feedback,
    train: int,
    wrong: Collection[int] = (),
) -> Iterator[Scored]:
    """Learn the first `train` messages; score the rest, and learn from what their reader then does.

    At the positions in `wrong`, the first `train` included, the reader takes the message for its opposite:
    reports ham, rescues spam, or leaves a wrong verdict be.
    """
    pupil = _Pupil(classifier)
    sampler = _Sampler(classifier, pupil, settings)
    for position, example in enumerate(stream):
        believed = OPPOSITE[example.label] if position in wrong else example.label
        if position < train:
            pupil.teach(example, believed, Source.POSTMASTER)
            continue
        judgement = classifier.judge(example.prepared)
        yield Scored(example.name, example.label, judgement.score, judgement.spam)
        event = MOVES.get((judgement.spam, believed))
        if event and isinstance(lesson := policy.respond(settings, event), policy.Teach):
            pupil.teach(example, *lesson)
        if not event and settings.samples:
            sampler.keep(position, example, judgement.category)
        sampler.learn_due(position)


class _Pupil:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._learned: dict[bytes, tuple[Label, Source]] = {}

    def score(self, example: Example) -> Scored:
        judgement = self._classifier.judge(example.prepared)
        return Scored(example.name, example.label, judgement.score, judgement.spam)

    def teach(self, example: Example, label: Label, source: Source) -> None:
        earlier = self._learned.get(example.digest)
        if not earlier or (earlier[0] is not label and RANKS[source] >= RANKS[earlier[1]]):
            self._learned[example.digest] = label, source
            self._classifier.learn(example.prepared, label, source)


class _Sampler:
    """Learns kept mail as the watcher does: some days later, and only so much a day."""

    def __init__(self, classifier: Classifier, pupil: _Pupil, settings: Feedback) -> None:
        self._classifier, self._pupil = classifier, pupil
        self._delay = settings.sample_after_days * MESSAGES_A_DAY
        self._kept = deque[tuple[float, Example, Category]]()
        self._taken = Counter[int]()

    def keep(self, position: int, example: Example, delivered_as: Category) -> None:
        self._kept.append((position + self._delay, example, delivered_as))

    def learn_due(self, position: int) -> None:
        day = position // MESSAGES_A_DAY
        while self._kept and self._kept[0][0] <= position:
            _, example, delivered_as = self._kept.popleft()
            if self._taken[day] < policy.daily_samples(accounts=1) and policy.is_sampled(
                delivered_as, self._classifier.judge(example.prepared).category
            ):
                self._taken[day] += 1
                self._pupil.teach(example, *policy.HAM_SAMPLE)
