"""Lays charts out for `charts.html`. Every position is a percentage of the plot, from its top left."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_MOST_TICKS = 7


class Tick(NamedTuple):
    at: float
    text: str


class Column(NamedTuple):
    x: float
    width: float
    title: str
    #: Each has a tone, a top and a height.
    parts: list[tuple[str, float, float]]


@dataclass
class Chart:
    #: The name of each tone, which is a class of the style sheet.
    legend: Mapping[str, str]
    levels: list[Tick]
    ticks: list[Tick]
    markers: list[Tick] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    lines: dict[str, str] = field(default_factory=dict)


def columns(stacks: Sequence[tuple[str, Mapping[str, int]]], legend: Mapping[str, str]) -> Chart:
    """One column for each label, with its counts by tone on top of each other."""
    top, levels = _levels(max([2, *(sum(counts.values()) for _, counts in stacks)]), _short, least_step=1)
    chart, slot = Chart(legend, levels, []), 100 / len(stacks)
    every = math.ceil(len(stacks) / _MOST_TICKS)
    for place, (label, counts) in enumerate(stacks):
        parts, y = [], 100.0
        for tone in filter(counts.get, legend):
            y -= (size := 100 * counts[tone] / top)
            parts.append((tone, round(y, 2), round(size, 2)))
        said = ", ".join(f"{legend[tone]} {counts[tone]:,}" for tone, _, _ in parts) or "none"
        chart.columns.append(
            Column(round((place + 0.12) * slot, 2), round(0.76 * slot, 2), f"{label}: {said}", parts)
        )
        if (len(stacks) - 1 - place) % every == 0:
            chart.ticks.append(Tick(round((place + 0.5) * slot, 2), label))
    return chart


def shares(curves: Mapping[str, Sequence[float]], legend: Mapping[str, str], ticks: list[Tick]) -> Chart:
    """One line for each tone, through shares that are evenly spaced from left to right."""
    top, levels = _levels(max([0.001, *map(max, curves.values())]), lambda part: f"{part * 100:g}%")
    lines = {
        tone: " ".join(
            f"{100 * at / (len(curve) - 1):.2f},{100 - 100 * y / top:.2f}" for at, y in enumerate(curve)
        )
        for tone, curve in curves.items()
    }
    return Chart(legend, levels, ticks, lines=lines)


def _levels(most: float, name: Callable[[float], str], least_step: float = 0) -> tuple[float, list[Tick]]:
    """A round number at or above `most`, and up to five round steps to it."""
    unit = 10.0 ** math.floor(math.log10(most / 4))
    step = max(least_step, next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= most))
    steps = math.ceil(round(most / step, 6))
    return step * steps, [Tick(round(100 - 100 * at / steps, 2), name(step * at)) for at in range(steps + 1)]


def _short(number: float) -> str:
    return f"{number / 1e6:g}M" if number >= 1e6 else f"{number / 1e3:g}k" if number >= 1e3 else f"{number:g}"
