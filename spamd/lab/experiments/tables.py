"""An experiment's figures, as text for a terminal or a page, and as CSV at full precision."""

import csv
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from spamd.lab.experiments.trials import TrialResult


class Rate(NamedTuple):
    """A percentage, with its standard deviation if it is the mean of several runs."""

    mean: float
    deviation: float | None = None

    @classmethod
    def of(cls, *shares: float) -> "Rate":
        percents = [100 * share for share in shares]
        return cls(fmean(percents), stdev(percents) if len(percents) > 1 else None)

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return "n/a"
        digits = 3 if 0 < self.mean < 0.1 else 2
        return f"{self.mean:.{digits}f}" + (
            "" if self.deviation is None else f" ± {self.deviation:.{digits}f}"
        )


Row = dict[str, Any]

LOST, MISSED, WRONG, AREA = "ham lost %", "spam missed %", "wrong %", "(1-ROCA)%"


def rates(outcomes: Sequence[TrialResult]) -> Row:
    return {
        LOST: Rate.of(*(one.ham_lost for one in outcomes)),
        MISSED: Rate.of(*(one.spam_missed for one in outcomes)),
        WRONG: Rate.of(*(one.wrong for one in outcomes)),
        AREA: Rate.of(*(one.roc_area_above for one in outcomes)),
    }


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0])

    @property
    def cells(self) -> list[list[str]]:
        return [[_text(value) for value in row.values()] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        return [not isinstance(value, str) for value in self.rows[0].values()]

    def where(self, **cells: object) -> list[Row]:
        return [row for row in self.rows if all(row[name] == value for name, value in cells.items())]

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(row[column] for row in self.rows))

    def lines(self) -> list[str]:
        lines = [self.columns, *self.cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        forms = [f"{'>' if right else '<'}{width}" for right, width in zip(self.numeric, widths, strict=True)]
        return ["  ".join(map(format, line, forms)).rstrip() for line in lines]

    def write_csv(self, path: Path) -> None:
        rows = [dict(_flatten(row)) for row in self.rows]
        with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


def _text(value: object) -> str:
    if isinstance(value, float):
        return "n/a" if math.isnan(value) else f"{value:.3g}"
    return str(value)


def _flatten(row: Row) -> Iterable[tuple[str, object]]:
    for name, value in row.items():
        if isinstance(value, Rate):
            yield name, value.mean
            if value.deviation is not None:
                yield f"{name} sd", value.deviation
        elif isinstance(value, str) and not value[:1].isalnum():
            yield name, f"'{value}"  # Or a spreadsheet might run it as a formula.
        else:
            yield name, value
