"""Lessons that are lopsided: in number, in date, or because some labels are wrong."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.trials import editing
from benchmarks.trials.corpora import Figure, Letter, letters, only, split, taught, tested
from spamd.config import Settings
from spamd.lab import simulation
from spamd.lab import suspects as finder
from spamd.labels import Label, Source
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Vote


def unbalanced(corpora: Path, many: int = 5000) -> Iterator[Figure]:
    """The corpus has too little of either class, so rewritten copies make up the number."""
    pool, unseen = split(letters(corpora, "spamassassin"), 5000)
    for major, minor in simulation.OPPOSITE.items():
        most, few = _stretched(only(major, pool), many), only(minor, pool)[:100]
        orders = {"mixed": simulation.shuffled(most + few, 0), "first": few + most, "last": most + few}
        for order, lessons in orders.items():
            what, found = f"{many:,} {major}, 100 {minor} {order}", tested(taught(lessons), unseen)
            yield Figure(f"{what}: ham lost", found.ham_lost, at_most=0.05)
            yield Figure(f"{what}: spam missed", found.spam_missed, at_most=0.2)
    even = tested(
        taught(simulation.shuffled([one for label in Label for one in only(label, pool)[:100]], 0)), unseen
    )
    yield Figure("100 of each: ham lost", even.ham_lost)
    yield Figure("100 of each: spam missed", even.spam_missed)


def _stretched(mail: list[Letter], count: int) -> list[Letter]:
    rng, missing = Random(0), max(0, count - len(mail))
    copies = [Letter(label, editing.reworded(raw, rng, 20)) for label, raw in islice(cycle(mail), missing)]
    return (mail + copies)[:count]


def dates(corpora: Path, lessons: int = 3000) -> Iterator[Figure]:
    """Every spam lesson is recent and every ham lesson old. Then ham turns up recent, and spam old."""
    pool, unseen = split(letters(corpora, "spamassassin"), lessons)
    model = taught(_dated(pool, spam=2026, ham=2019))
    alike, crossed = (tested(model, _dated(unseen, *years)) for years in ((2026, 2019), (2019, 2026)))
    yield Figure("old ham lost", alike.ham_lost)
    yield Figure("recent ham lost", crossed.ham_lost, at_most=alike.ham_lost + 0.001)
    yield Figure("recent spam missed", alike.spam_missed)
    yield Figure("old spam missed", crossed.spam_missed, at_most=alike.spam_missed + 0.003)


def _dated(mail: Sequence[Letter], spam: int, ham: int) -> list[Letter]:
    rng, years = Random(0), {Label.SPAM: spam, Label.HAM: ham}
    return [Letter(label, editing.redated(raw, rng, years[label])) for label, raw in mail]


def suspects(corpora: Path, seeds: int = 3) -> Iterator[Figure]:
    """`spamd lessons suspects`, on a ledger in which 2% of the labels are flipped."""
    mail = [(label, digest(raw), parse(raw)) for label, raw in letters(corpora, "spamassassin")]
    for seed in range(seeds):
        wrong = simulation.mistakes(len(mail), 0.02, seed)
        votes = [
            Vote(name, parsed, simulation.OPPOSITE[label] if at in wrong else label, Source.POSTMASTER, "")
            for at, (label, name, parsed) in enumerate(mail)
        ]
        with TemporaryDirectory() as data, Database.open(Settings(data=Path(data))) as database:
            Ledger(database).teach(votes)
            lessons = list(Ledger(database).lessons())
        listed = {one.lesson.digest for one in finder.find(lessons, lambda items, _: items)}
        found = len(listed & {votes[at].digest for at in wrong})
        yield Figure(f"seed {seed}: flips that are listed", found / len(wrong), at_least=0.9)
        yield Figure(f"seed {seed}: listed lessons that are flips", found / len(listed), at_least=0.8)
