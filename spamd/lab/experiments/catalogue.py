"""The experiments by name, each with the question that it answers and the plots that show it."""

from collections.abc import Callable
from typing import NamedTuple

from spamd.lab.classifiers.registry import NAMES
from spamd.lab.experiments import comparison, drift, training
from spamd.lab.experiments.plan import Plan, Result
from spamd.lab.experiments.tables import Table
from spamd.lab.experiments.trials import Lab
from spamd.lab.report import findings, plots

#: The three systems of the paper on naive Bayes variants, and our default.
SYSTEMS = ("blend", "chi2", "crm114", "sa-train")


class Experiment(NamedTuple):
    question: str
    run: Callable[[Lab, Plan], Result]
    answer: Callable[[Table], str]
    plots: dict[str, plots.Plot]
    #: Those that it compares unless it is given others.
    models: tuple[str, ...] = NAMES


EXPERIMENTS = {
    "samples": Experiment(
        "Which model makes the fewest mistakes?",
        comparison.samples,
        findings.ranking,
        {"samples": plots.bars},
    ),
    "crossval": Experiment(
        "Does cross-validation agree?", comparison.crossval, findings.ranking, {"crossval": plots.bars}
    ),
    "tradeoff": Experiment(
        "What does a stricter threshold cost?",
        comparison.tradeoff,
        findings.tradeoff,
        {"tradeoff": plots.tradeoff, "histograms": plots.histograms},
    ),
    "drift": Experiment(
        "How does it age, and which feedback helps?", drift.drift, findings.drift, {"drift": plots.drift}
    ),
    "curves": Experiment(
        "How much mail does it need?", training.curves, findings.curves, {"curves": plots.curves}
    ),
    "noise": Experiment(
        "What do wrong labels do?", training.noise, findings.noise, {"noise": plots.noise}, SYSTEMS
    ),
    "mailboxes": Experiment(
        "One model for each mailbox, or one for all?",
        training.mailboxes,
        findings.mailboxes,
        {"mailboxes": plots.bars},
        SYSTEMS,
    ),
    "regimes": Experiment(
        "Learn everything, or only errors?",
        training.regimes,
        findings.regimes,
        {"regimes": plots.bars},
        SYSTEMS,
    ),
}
