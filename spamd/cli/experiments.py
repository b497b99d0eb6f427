"""The papers' experiments under `spamd evaluate`. The lab's libraries are imported only when one runs."""

import os
import textwrap
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamd.cli.experiment_mail import Sources, takes_mail
from spamd.cli.paths import ManyPaths
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.lab.classifiers.registry import NAMES, create

if TYPE_CHECKING:
    from spamd.lab.experiments.plan import Result
    from spamd.lab.experiments.tables import Table

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
#: Cross-validation learns nine tenths of its mail ten times over, so the report gives it a sample.
REPORT_FOLD_SAMPLE = 2000

Decorator = Callable[[Any], Any]


def _count(name: str, least: int, help_text: str, **details: Any) -> Decorator:
    return click.option(
        name, metavar="N", type=click.IntRange(least), help=help_text, show_default=True, **details
    )


MODELS = click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(NAMES, case_sensitive=False),
    help="Repeat it to compare several. Default: those that suit the experiment.",
)
REPEATS = _count("--repeats", 2, "How many random samples.", default=5)
CSV = click.option("--csv", type=FILE, help="Write the table here, and any others beside it.")
PLOTS = click.option("--plots", metavar="DIR", type=FOLDER, help="Write the plots into this folder, as PNG.")

EXPERIMENTS: dict[str, tuple[str, list[Decorator]]] = {
    "samples": ("Compare models on repeated 1:1 samples, with t-tests.", [REPEATS]),
    "crossval": (
        "Compare models by stratified cross-validation, with t-tests.",
        [_count("--folds", 2, "How many folds.", default=10)],
    ),
    "tradeoff": ("Compare good mail put in Junk with spam missed, at every threshold.", [REPEATS]),
    "drift": (
        "Train early and test late, week by week, under each policy.",
        [_count("--train", 1, "Learn the earliest N. Default: until a third of each class has come.")],
    ),
    "curves": (
        "Measure learning curves over training sizes.",
        [REPEATS, _count("--size", 2, "A training size. Repeat it for each.", multiple=True)],
    ),
    "noise": ("Train with 0 to 2.4% of the labels wrong.", [REPEATS]),
    "mailboxes": (
        "Compare a model for each mailbox with one pooled model.\n\n"
        "Each --mailbox, and each of several INDEXes, is a mailbox. Other mail is split by recipient.",
        [REPEATS],
    ),
    "regimes": ("Compare training on everything, on errors (TOE), and TUNE.", [REPEATS]),
}


def _experiment(name: str, summary: str, options: list[Decorator]) -> click.Command:
    def run(
        settings: Settings,
        sources: Sources,
        models: tuple[str, ...],
        csv: Path | None,
        plots: Path | None,
        **plan: Any,
    ) -> None:
        from spamd.lab.experiments.catalogue import EXPERIMENTS
        from spamd.lab.experiments.plan import Plan

        lab, about = sources.open(settings)
        _check_outputs([csv], [plots])
        models, notes = _available(models, EXPERIMENTS[name].models, settings)
        click.echo("\n".join([about, *notes]))
        result = EXPERIMENTS[name].run(lab, Plan(models, seed=sources.seed, **plan))
        _show(result.method, result.table, result.detail)
        _save(name, result, csv, plots)

    command = takes_mail(run)
    for option in reversed([MODELS, *options, CSV, PLOTS]):
        command = option(command)
    example = f"Example: {COMMAND} evaluate {name} corpus/index --model blend --model chi2 --csv {name}.csv"
    return click.command(name, ManyPaths, help=summary, epilog=example)(command)


@click.command(
    cls=ManyPaths,
    epilog=f"""\b
Examples:
  {COMMAND} evaluate report --ledger
  {COMMAND} evaluate report --spam junk.mbox --ham inbox.mbox -o mine.html
  {COMMAND} evaluate report corpus/index --csv figures --plots figures
""",
)
@click.option(
    "-o", "--output", type=FILE, default="report.html", show_default=True, help="The page to write."
)
@MODELS
@REPEATS
@click.option("--csv", metavar="DIR", type=FOLDER, help="Write every table into this folder.")
@PLOTS
@takes_mail
def report(
    settings: Settings,
    sources: Sources,
    output: Path,
    models: tuple[str, ...],
    repeats: int,
    csv: Path | None,
    plots: Path | None,
) -> None:
    """Run all the experiments, and write a page of advice."""
    from spamd.lab.experiments.catalogue import EXPERIMENTS
    from spamd.lab.experiments.corpus import UnsuitableError
    from spamd.lab.experiments.plan import Plan
    from spamd.lab.report.advice import advise
    from spamd.lab.report.page import page

    lab, about = sources.open(settings)
    _check_outputs([output], [csv, plots])
    usable, notes = _available(models, NAMES, settings)
    click.echo("\n".join([about, *notes]))
    lab.prepare(usable)
    results, skipped = {}, {}
    for name, experiment in EXPERIMENTS.items():
        chosen = tuple(model for model in usable if models or model in experiment.models)
        click.secho(f"\n{experiment.question}", bold=True)
        try:
            results[name] = experiment.run(
                lab, Plan(chosen, repeats, sources.seed, sample=REPORT_FOLD_SAMPLE)
            )
        except UnsuitableError as error:
            skipped[name] = str(error)
            click.echo(f"Not run: {error}.")
        else:
            _show(results[name].method, results[name].table)
            _save(name, results[name], csv and csv / f"{name}.csv", plots)
    advice = list(advise(results, settings, repeats))
    output.write_text(page([about, *notes], advice, results, skipped), "utf-8")
    for one in advice:
        click.echo("\n" + textwrap.fill(f"{one.topic}: {one.headline}. {one.reason}", 100))
    click.echo(f"\nWrote {output}")


@click.command(cls=ManyPaths, epilog=f"Example: {COMMAND} evaluate arff corpus/index -o mail.arff")
@click.option("-o", "--output", type=FILE, required=True, help="The file to write, readable by you alone.")
@takes_mail
def arff(settings: Settings, sources: Sources, output: Path) -> None:
    """Export the spambase models' features for Weka.

    The features are selected on all the mail, so a test on this file flatters a learner a little.
    """
    from spamd.lab.classifiers import spambase_features

    lab, about = sources.open(settings)
    _check_outputs([output])
    _write_privately(output, spambase_features.arff(lab.everything("spambase-nb")))
    click.echo(f"{about}\nWrote {output}")


@click.command(
    "local-cf", cls=ManyPaths, epilog=f"Example: {COMMAND} evaluate local-cf corpus/index -o local.cf"
)
@click.option("-o", "--output", type=FILE, required=True, help="The file to write the rule scores to.")
@takes_mail
def local_cf(settings: Settings, sources: Sources, output: Path) -> None:
    """Fit SpamAssassin's rule scores and threshold, by sa-train.

    The scores go with the Bayes model that was trained with them. It is written beside them, with
    `.bayes` added to the name.
    """
    from spamd.lab.classifiers.regimes import Regime
    from spamd.lab.classifiers.sa_train import SaTrain

    lab, about = sources.open(settings)
    _check_outputs([output, bayes := output.with_name(f"{output.name}.bayes")])
    model = SaTrain()
    model.train(lab.everything("sa-train"), Regime.TUNE)
    output.write_text("".join(f"{line}\n" for line in model.local_cf()), "utf-8")
    _write_privately(bayes, model.bayes.backup(int(time.time())))
    click.echo(
        f"{about}\nWrote {output}, and {bayes} for `sa-learn --restore`, which replaces the Bayes database."
    )


COMMANDS = [report, *(_experiment(name, *details) for name, details in EXPERIMENTS.items()), arff, local_cf]


def _available(
    asked: tuple[str, ...], usual: tuple[str, ...], settings: Settings
) -> tuple[tuple[str, ...], list[str]]:
    """A model that cannot run is an error if it was asked for, and otherwise a note."""
    usable, notes = [], []
    for model in dict.fromkeys(asked or usual):
        try:
            create(model, settings)
            usable.append(model)
        except SpamdError as error:
            if asked:
                raise
            notes.append(f"{model} is left out: {error}.")
    return tuple(usable), notes


def _check_outputs(files: Iterable[Path | None], folders: Iterable[Path | None] = ()) -> None:
    """Before the work, which takes minutes."""
    for folder in filter(None, folders):
        folder.mkdir(parents=True, exist_ok=True)
    for path in filter(None, [*files, *folders]):
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise SpamdError(f"cannot write {path}: its folder is missing, or it is not yours to write")


def _show(method: str, *tables: "Table | None") -> None:
    click.echo(textwrap.fill(method, 100))
    for table in filter(None, tables):
        click.echo("\n" + "\n".join(map(printable, table.lines())))


def _save(name: str, result: "Result", csv: Path | None, folder: Path | None) -> None:
    from spamd.lab.experiments.catalogue import EXPERIMENTS
    from spamd.lab.report.plots import render

    if csv:
        result.table.write_csv(csv)
        for table in filter(None, (result.detail, result.data)):
            table.write_csv(csv.with_stem(f"{csv.stem}-{table.name}"))
    if folder:
        for title, plot in EXPERIMENTS[name].plots.items():
            (folder / f"{title}.png").write_bytes(render(plot, result, "png"))


def _write_privately(path: Path, lines: Iterable[str]) -> None:
    """For what is made of the words of people's mail."""
    text = "".join(f"{line}\n" for line in lines)
    path.touch(0o600)
    path.write_text(text, "utf-8")
