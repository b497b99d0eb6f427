"""The papers' experiments. Each takes the lab and a plan, and returns tables."""

from dataclasses import dataclass, field

from spamd.lab.experiments.tables import Table
from spamd.lab.experiments.trials import TrialResult


@dataclass(frozen=True)
class Plan:
    models: tuple[str, ...]
    repeats: int = 5
    seed: int = 0
    #: Cross-validation: its folds, and the most messages that it takes.
    folds: int = 10
    sample: int | None = None
    #: Learning curves: the training sizes. Empty, they suit the corpus.
    size: tuple[int, ...] = ()
    #: Drift: how many of the earliest messages to learn. Unset, until a third of each class has come.
    train: int | None = None


@dataclass(frozen=True)
class Result:
    #: What was done, in a sentence or two.
    method: str
    table: Table
    #: Further figures for people, and bulk data for CSV alone.
    detail: Table | None = None
    data: Table | None = None
    outcomes: dict[str, TrialResult] = field(default_factory=dict)
