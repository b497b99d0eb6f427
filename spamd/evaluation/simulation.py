"""Ways of putting a labelled stream of mail through a classifier. Each yields scores beside true labels.

As in the ledger, a message is learned once however often it comes, unless its label changes.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import TypeVar

from spamd.config.feedback import Feedback
from spamd.evaluation.protocol import Classifier, Example, Scored
from spamd.labels import Label, Source, Verdict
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
    training = _Training(classifier)
    for example in stream:
        yield training.score(example)
        training.teach(example, example.label, Source.POSTMASTER)


def holdout(classifier: Classifier, stream: Iterable[Example], train: int) -> Iterator[Scored]:
    """Learn the first `train` messages, and score the rest."""
    training, rest = _Training(classifier), iter(stream)
    for example in islice(rest, train):
        training.teach(example, example.label, Source.POSTMASTER)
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
    reports ham, rescues spam, or leaves a wrong verdict be.
    """
    training = _Training(classifier)
    sampler = _Sampler(classifier, training, settings)
    for position, example in enumerate(stream):
        believed = OPPOSITE[example.label] if position in wrong else example.label
        if position < train:
            training.teach(example, believed, Source.POSTMASTER)
            continue
        prediction = classifier.classify(example.prepared)
        yield Scored(example.name, example.label, prediction.score, prediction.spam)
        event = MOVES.get((prediction.spam, believed))
        if event and isinstance(lesson := policy.respond(settings, event), policy.Teach):
            training.teach(example, *lesson)
        if not event and settings.samples:
            sampler.keep(position, example, prediction.verdict)
        sampler.learn_due(position)


class _Training:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._learned: dict[bytes, tuple[Label, Source]] = {}

    def score(self, example: Example) -> Scored:
        prediction = self._classifier.classify(example.prepared)
        return Scored(example.name, example.label, prediction.score, prediction.spam)

    def teach(self, example: Example, label: Label, source: Source) -> None:
        earlier = self._learned.get(example.digest)
        if not earlier or (earlier[0] is not label and RANKS[source] >= RANKS[earlier[1]]):
            self._learned[example.digest] = label, source
            self._classifier.learn(example.prepared, label, source)


class _Sampler:
    """Learns kept mail as the watcher does: some days later, and only so much a day."""

    def __init__(self, classifier: Classifier, training: _Training, settings: Feedback) -> None:
        self._classifier, self._training = classifier, training
        self._delay = settings.sample_after_days * MESSAGES_A_DAY
        self._kept = deque[tuple[float, Example, Verdict]]()
        self._taken = Counter[int]()

    def keep(self, position: int, example: Example, delivered_as: Verdict) -> None:
        self._kept.append((position + self._delay, example, delivered_as))

    def learn_due(self, position: int) -> None:
        day = position // MESSAGES_A_DAY
        while self._kept and self._kept[0][0] <= position:
            _, example, delivered_as = self._kept.popleft()
            if self._taken[day] < policy.daily_samples(accounts=1) and policy.is_sampled(
                delivered_as, self._classifier.classify(example.prepared).verdict
            ):
                self._taken[day] += 1
                self._training.teach(example, *policy.HAM_SAMPLE)
