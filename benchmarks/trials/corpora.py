"""The corpora in memory, and models that have learned some of them with the default settings."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from spamd.config import Settings
from spamd.evaluation import simulation
from spamd.evaluation.measures import Measures, summarise
from spamd.evaluation.ours import Ours
from spamd.evaluation.protocol import Example, Scored
from spamd.labels import Label
from spamd.mail.identity import digest
from spamd.mail.mailboxes import indexed_bytes, read_index

CORPORA = (
    "spamassassin",
    "modern-early",
    "modern-ham",
    "modern-spam",
    "lists-early",
    "traps",
    "notices",
    "bounces",
)


class LabelledMail(NamedTuple):
    label: Label
    raw: bytes


class Figure(NamedTuple):
    """A share, with its target if it has one."""

    what: str
    share: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_most is None or self.share <= self.at_most) and (
            self.at_least is None or self.share >= self.at_least
        )


@cache
def labelled_mail(corpora: Path, name: str) -> list[LabelledMail]:
    return [
        LabelledMail(label, indexed_bytes(file)) for label, _, file in read_index(corpora / name / "index")
    ]


def only(label: Label, mail: Iterable[LabelledMail]) -> list[LabelledMail]:
    return [one for one in mail if one.label is label]


def split(mail: Sequence[LabelledMail], lessons: int) -> tuple[list[LabelledMail], list[LabelledMail]]:
    """Shuffle, and cut into lessons and unseen mail."""
    mixed = simulation.shuffled(mail, seed=0)
    return mixed[:lessons], mixed[lessons:]


def examples(model: Ours, mail: Iterable[LabelledMail]) -> Iterable[Example]:
    return map(_example, mail)


@lru_cache(maxsize=16_000)
def _example(mail: LabelledMail) -> Example:
    """Reading depends on nothing learned, and most trials read the same corpora."""
    return Example("", mail.label, digest(mail.raw), _reader().prepare(mail.raw))


@cache
def _reader() -> Ours:
    return Ours(Settings())


def taught(lessons: Sequence[LabelledMail]) -> Ours:
    model = Ours(Settings())
    list(simulation.holdout(model, examples(model, lessons), len(lessons)))
    return model


def scored(model: Ours, mail: Iterable[LabelledMail]) -> list[Scored]:
    return list(simulation.holdout(model, examples(model, mail), 0))


def tested(model: Ours, mail: Iterable[LabelledMail]) -> Measures:
    return summarise(scored(model, mail))


def is_spam(model: Ours, raw: bytes) -> bool:
    return model.classify(model.prepare(raw)).spam
