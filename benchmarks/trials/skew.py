"""Lessons that are lopsided: in number or in date."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random

from benchmarks.trials import editing
from benchmarks.trials.corpora import Figure, LabelledMail, labelled_mail, only, split, taught, tested
from spamd.evaluation import simulation
from spamd.labels import Label


def unbalanced(corpora: Path, orders: Sequence[str] = ("mixed", "first", "last")) -> Iterator[Figure]:
    """The corpus has too little of either class, so rewritten copies make up the number."""
    pool, unseen = split(labelled_mail(corpora, "spamassassin"), 5000)
    for major, minor in simulation.OPPOSITE.items():
        most, few = _stretched(only(major, pool), 5000), only(minor, pool)[:100]
        ordered = {"mixed": simulation.shuffled(most + few, 0), "first": few + most, "last": most + few}
        for order in orders:
            what, found = f"5,000 {major}, 100 {minor} {order}", tested(taught(ordered[order]), unseen)
            yield Figure(f"{what}: ham lost", found.ham_lost, at_most=0.05)
            yield Figure(f"{what}: spam missed", found.spam_missed, at_most=0.2)
    even = tested(
        taught(simulation.shuffled([one for label in Label for one in only(label, pool)[:100]], 0)), unseen
    )
    yield Figure("100 of each: ham lost", even.ham_lost)
    yield Figure("100 of each: spam missed", even.spam_missed)


def _stretched(mail: list[LabelledMail], count: int) -> list[LabelledMail]:
    rng, missing = Random(0), max(0, count - len(mail))
    copies = [
        LabelledMail(label, editing.reworded(raw, rng, 20)) for label, raw in islice(cycle(mail), missing)
    ]
    return (mail + copies)[:count]


def dates(corpora: Path, lessons: int = 3000) -> Iterator[Figure]:
    """Every spam lesson is recent and every ham lesson old. Then ham turns up recent, and spam old."""
    pool, unseen = split(labelled_mail(corpora, "spamassassin"), lessons)
    model = taught(_dated(pool, spam=2026, ham=2019))
    alike, crossed = (tested(model, _dated(unseen, *years)) for years in ((2026, 2019), (2019, 2026)))
    yield Figure("old ham lost", alike.ham_lost)
    yield Figure("recent ham lost", crossed.ham_lost, at_most=alike.ham_lost + 0.001)
    yield Figure("recent spam missed", alike.spam_missed)
    yield Figure("old spam missed", crossed.spam_missed, at_most=alike.spam_missed + 0.003)


def _dated(mail: Sequence[LabelledMail], spam: int, ham: int) -> list[LabelledMail]:
    rng, years = Random(0), {Label.SPAM: spam, Label.HAM: ham}
    return [LabelledMail(label, editing.redated(raw, rng, years[label])) for label, raw in mail]
