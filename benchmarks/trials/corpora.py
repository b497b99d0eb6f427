"""The corpora in memory, and models that have learned some of them with the default settings."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spamd.config import Settings
from spamd.lab import simulation
from spamd.lab.measures import Summary, summarise
from spamd.lab.ours import Ours
from spamd.lab.protocol import Example, Scored
from spamd.labels import Label
from spamd.mail.identity import digest
from spamd.mail.mailboxes import indexed_bytes, read_index


class Letter(NamedTuple):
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
def letters(corpora: Path, name: str) -> list[Letter]:
    return [Letter(label, indexed_bytes(file)) for label, _, file in read_index(corpora / name / "index")]


def only(label: Label, mail: Iterable[Letter]) -> list[Letter]:
    return [letter for letter in mail if letter.label is label]


def split(mail: Sequence[Letter], lessons: int) -> tuple[list[Letter], list[Letter]]:
    """Shuffle, and cut into lessons and unseen mail."""
    mixed = simulation.shuffled(mail, seed=0)
    return mixed[:lessons], mixed[lessons:]


def examples(model: Ours, mail: Iterable[Letter]) -> Iterable[Example]:
    return (Example("", label, digest(raw), model.prepare(raw)) for label, raw in mail)


def taught(lessons: Sequence[Letter]) -> Ours:
    model = Ours(Settings())
    list(simulation.holdout(model, examples(model, lessons), len(lessons)))
    return model


def scored(model: Ours, mail: Iterable[Letter]) -> list[Scored]:
    return list(simulation.holdout(model, examples(model, mail), 0))


def tested(model: Ours, mail: Iterable[Letter]) -> Summary:
    return summarise(scored(model, mail))


def is_spam(model: Ours, raw: bytes) -> bool:
    return model.judge(model.prepare(raw)).spam
