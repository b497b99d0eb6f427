"""One figure for each experiment. A model keeps its colour and line in all of them."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from spamd.lab.experiments.plan import Result
from spamd.lab.experiments.tables import AREA, LOST, MISSED, Row, Table

LINES = {
    "blend": ("#111111", "-"),
    "chi2": ("#0072b2", "-"),
    "crm114": ("#e69f00", "-"),
    "sa-train": ("#009e73", "-"),
    "heuristics": ("#8c8c8c", "--"),
    "spambase-nb": ("#a05fb4", "-"),
    "spambase-logistic": ("#a05fb4", "--"),
    "spambase-mlp": ("#a05fb4", ":"),
    "ngram-1": ("#d5452c", "-"),
    "ngram-2": ("#d5452c", "--"),
    "ngram-3": ("#d5452c", ":"),
    "None": ("#8c8c8c", "-"),
    "NoHamTOE": ("#e69f00", "-"),
    "AlwaysTOE": ("#0072b2", "--"),
    "default": ("#111111", ":"),
}
SHADES = ("#b9d3e6", "#5b9bc8", "#17496f")
CLASSES = {"ham": "#0072b2", "spam": "#d5452c"}
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.markersize": 3,
    "svg.hashsalt": "spamd",
}
WIDTH = 9
#: A week with fewer messages of a class has no point for it, unless all the weeks are small.
MIN_WEEK = 15

Plot = Callable[[Figure, Result], None]


def render(plot: Plot, result: Result, kind: str) -> bytes:
    with matplotlib.rc_context(STYLE):
        figure, image = Figure((WIDTH, 3.3), layout="constrained"), io.BytesIO()
        plot(figure, result)
        figure.savefig(image, format=kind, dpi=90, metadata={"Date": None})
    return image.getvalue()


def bars(figure: Figure, result: Result) -> None:
    """For a table of models, or of models and one more column."""
    table = result.table
    models, second = table.distinct("model"), table.columns[1]
    groups = (
        {"": table.rows}
        if second == LOST
        else {v: table.where(**{second: v}) for v in table.distinct(second)}
    )
    figure.set_figheight(1.1 + len(models) * (0.1 + 0.14 * len(groups)))
    for axes, column in zip(figure.subplots(1, 3, sharey=True), (LOST, MISSED, AREA), strict=True):
        height = 0.8 / len(groups)
        for place, (name, rows) in enumerate(groups.items()):
            means = np.array([row[column].mean for row in rows])
            spread = np.array([row[column].deviation for row in rows])
            axes.barh(
                np.arange(len(models)) + (place + 0.5) * height - 0.4,
                means,
                height,
                xerr=[np.minimum(spread, means), spread],
                color=SHADES[place] if name else [LINES[model][0] for model in models],
                error_kw={"ecolor": "#666666", "elinewidth": 1},
                label=name,
            )
        axes.set(title=column, yticks=range(len(models)), yticklabels=models, ylim=(len(models) - 0.4, -0.6))
        axes.set_xlim(left=0)
        axes.grid(False, axis="y")
    if len(groups) > 1:
        _legend(figure, axes)


def noise(figure: Figure, result: Result) -> None:
    for axes, column in zip(figure.subplots(1, 3), (LOST, MISSED, AREA), strict=True):
        _lines(axes, result.table, "model", "noise %", column)
        axes.set(xticks=result.table.distinct("noise %"), ylim=(0, None))
    _legend(figure, axes)


def curves(figure: Figure, result: Result) -> None:
    for axes, column in zip(figure.subplots(1, 3), (LOST, MISSED, AREA), strict=True):
        _lines(axes, result.table, "model", "lessons", column)
        _logarithmic(axes, [row[column].mean for row in result.table.rows])
        axes.set_xticks(result.table.distinct("lessons"))
        axes.minorticks_off()
    _legend(figure, axes)


def drift(figure: Figure, result: Result) -> None:
    """Every model left alone, and below it the first model under every policy."""
    assert result.detail
    weeks, first = result.detail, result.table.rows[0]["model"]
    figure.set_figheight(5.6)
    views = (
        ("model", weeks.where(policy="None"), "no feedback"),
        ("policy", weeks.where(model=first), first),
    )
    for part, (series, rows, title) in zip(figure.subfigures(2, squeeze=False).flat, views, strict=True):
        for axes, column, label in zip(
            part.subplots(1, 2, sharex=True), (LOST, MISSED), CLASSES, strict=True
        ):
            least = min(MIN_WEEK, max(row[label] for row in rows) / 8)
            enough = [row for row in rows if row[label] >= least]
            _lines(axes, Table("", enough), series, "week", column, step=1)
            axes.set(title=f"{column}, {title}", ylim=(0, None))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        _legend(part, axes)


def tradeoff(figure: Figure, result: Result) -> None:
    assert result.data
    figure.set_figheight(3.8)
    errors, roc = figure.subplots(1, 2)
    for model, outcome in result.outcomes.items():
        lost, missed = (_means(result.data.where(model=model), column) for column in (LOST, MISSED))
        errors.plot(lost, missed, **_line(model))
        errors.plot(
            100 * outcome.ham_lost, 100 * outcome.spam_missed, "o", color=LINES[model][0], markersize=5
        )
        roc.plot(lost, 100 - missed, **_line(model))
    _logarithmic(errors, [100 / len(outcome.spam), 100])
    errors.set(xlim=(100 / len(outcome.ham), 100), xlabel=LOST, ylabel=MISSED)
    errors.set_title("Trade-off; a dot marks the default threshold")
    corner = min(100, max(10, 1000 * np.median([one.roc_area_above for one in result.outcomes.values()])))
    roc.set(
        title="ROC, upper left corner",
        xlabel=LOST,
        ylabel="spam caught %",
        xlim=(0, corner),
        ylim=(100 - corner, 100 + corner / 50),
    )
    _legend(figure, roc)


def histograms(figure: Figure, result: Result) -> None:
    columns = min(4, len(result.outcomes))
    rows = -(-len(result.outcomes) // columns)
    figure.set_figheight(0.4 + 1.6 * rows)
    for place, (model, outcome) in enumerate(result.outcomes.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        low, high = np.quantile(outcome.scores, [0.01, 0.99])
        for (label, colour), scores in zip(CLASSES.items(), (outcome.ham, outcome.spam), strict=True):
            counts, edges = np.histogram(scores.clip(low, high), 40, (low, high))
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.6, label=label)
        axes.set(title=model, yscale="log", ylim=(0.7, None))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.minorticks_off()
    figure.supxlabel("score", fontsize="medium")
    figure.supylabel("messages", fontsize="medium")
    _legend(figure, axes)


def _lines(axes: Axes, table: Table, series: str, x: str, y: str, step: float = np.inf) -> None:
    """A line breaks where x jumps by more than `step`."""
    for name in table.distinct(series):
        rows = table.where(**{series: name})
        points = np.column_stack([[row[x] for row in rows], _means(rows, y)])
        gaps = np.flatnonzero(np.diff(points[:, 0]) > step) + 1
        axes.plot(*np.insert(points, gaps, np.nan, axis=0).T, marker="o", **_line(name))
    axes.set(title=y, xlabel=x)


def _means(rows: list[Row], column: str) -> Any:
    return np.array([row[column].mean for row in rows])


def _line(name: str) -> dict[str, Any]:
    colour, style = LINES[name]
    return {
        "label": name,
        "color": colour,
        "linestyle": style,
        "linewidth": 1.4,
        "zorder": 2 + (name == "blend"),
    }


def _logarithmic(axes: Axes, heights: Sequence[float]) -> None:
    """Both axes. A rate of zero runs off the foot of the plot."""
    shown = [height for height in heights if height > 0] or [1]
    axes.set(ylim=(min(shown) / 1.5, max(shown) * 1.5))
    axes.set(xscale="log", yscale="log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def _legend(figure: Any, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
