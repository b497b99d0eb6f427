"""`spamd evaluate`: measure the filter on labelled mail. It never touches the database."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from spamd.cli import owner
from spamd.cli.experiments import COMMANDS
from spamd.cli.progress import progress
from spamd.cli.shares import Share
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.config.feedback import Policy
from spamd.errors import SpamdError
from spamd.evaluation import simulation
from spamd.evaluation.measures import percent, summarise
from spamd.evaluation.protocol import Classifier, Example, Scored
from spamd.lab.classifiers.registry import NAMES, create
from spamd.labels import Label
from spamd.mail.mailboxes import read_index

Index = Sequence[tuple[Label, str, Path]]


class PolicyName(click.Choice[Policy]):
    """Takes the paper's spelling, `NoHamTOE`, too."""

    def __init__(self) -> None:
        super().__init__(list(Policy))

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        try:
            return Policy(str(choice)).value
        except ValueError:
            return str(choice)


index_argument = click.argument("index", type=click.Path(dir_okay=False, readable=False, path_type=Path))
model_option = click.option(
    "--model", type=click.Choice(NAMES, case_sensitive=False), help="Default: the configured `model.kind`."
)
train_option = click.option(
    "--train", metavar="N", type=click.IntRange(0), required=True, help="How many messages to learn first."
)
scores_option = click.option(
    "--scores",
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    help="Write a line for each scored message: path, true label, score and verdict. - is standard output.",
)


class _Evaluations(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        papers = list(COMMANDS)
        everyday = [command for command in self.commands.values() if command not in papers]
        for heading, commands in (("Commands", everyday), ("The papers' experiments", papers)):
            with formatter.section(heading):
                formatter.write_dl([(str(one.name), one.get_short_help_str(160)) for one in commands])


@click.group(
    cls=_Evaluations,
    commands=COMMANDS,
    epilog=f"""\b
An INDEX has lines `spam PATH` or `ham PATH`, oldest first, with paths from its own folder.

\b
Examples:
  {COMMAND} evaluate online corpus/index
  {COMMAND} evaluate feedback corpus/index --policy noham-toe --train 1500 --noise 2.4%
""",
)
def evaluate() -> None:
    """Measure models, policies and thresholds on labelled mail. The filter itself learns nothing."""


@evaluate.command(epilog=f"Example: {COMMAND} evaluate online corpus/index --model chi2 --scores chi2.tsv")
@index_argument
@model_option
@scores_option
@click.pass_obj
def online(settings: Settings, index: Path, model: str | None, scores: str | None) -> None:
    """Score each message, then learn it."""
    classifier = create(model or settings.model.kind, settings)
    _report(simulation.online(classifier, _examples(classifier, _entries(index))), scores)


@evaluate.command(epilog=f"Example: {COMMAND} evaluate holdout corpus/index --train 3000")
@index_argument
@train_option
@model_option
@scores_option
@click.pass_obj
def holdout(settings: Settings, index: Path, train: int, model: str | None, scores: str | None) -> None:
    """Learn the first N messages, and score the rest."""
    classifier = create(model or settings.model.kind, settings)
    _report(simulation.holdout(classifier, _examples(classifier, _entries(index, train)), train), scores)


@evaluate.command(
    epilog=f"Example: {COMMAND} evaluate feedback corpus/index --policy always-toe --train 1500"
)
@index_argument
@click.option("--policy", type=PolicyName(), help="Default: the configured `feedback.policy`.")
@train_option
@click.option(
    "--noise",
    type=Share(),
    default="0",
    help="The share of all messages, the first N too, whose label the user gets wrong: 0.024 or 2.4%.",
)
@click.option("--seed", metavar="S", default=0, show_default=True, help="Decides the order and the mistakes.")
@click.option(
    "--sampling/--no-sampling", default=None, help="Learn kept mail as ham. Default: as the daemon would."
)
@model_option
@scores_option
@click.pass_obj
def feedback(
    settings: Settings,
    index: Path,
    policy: Policy | None,
    train: int,
    noise: float,
    seed: int,
    sampling: bool | None,
    model: str | None,
    scores: str | None,
) -> None:
    """Shuffle, learn N messages, then score the rest while a simulated user corrects the verdicts."""
    classifier = create(model or settings.model.kind, settings)
    given = {name: value for name, value in (("policy", policy), ("sampling", sampling)) if value is not None}
    entries = simulation.shuffled(_entries(index, train), seed)
    wrong = simulation.mistakes(len(entries), noise, seed)
    stream = _examples(classifier, entries)
    _report(
        simulation.feedback(classifier, stream, replace(settings.feedback, **given), train, wrong), scores
    )


def _entries(index: Path, train: int = 0) -> Index:
    entries = read_index(index)
    if not entries:
        raise SpamdError(f"{index} names no messages")
    if len(entries) <= train:
        raise SpamdError(f"--train {train} leaves nothing to score: {index} names {len(entries)} messages")
    return entries


def _examples(classifier: Classifier, entries: Index) -> Iterable[Example]:
    return simulation.examples(classifier, progress(entries, "Evaluating"))


def _report(run: Iterable[Scored], scores: str | None) -> None:
    owner.resume()
    # Opened first, so that a bad path shows before the long run.
    with click.open_file(scores or os.devnull, "w", "utf-8", "surrogateescape") as file:
        scored = list(run)
        file.writelines(f"{one.line()}\n" for one in scored)
    click.echo(_summary(scored), err=scores == "-")


def _summary(scored: Sequence[Scored]) -> str:
    summary = summarise(scored)
    wrong = Counter(one.label for one in scored if one.spam != (one.label is Label.SPAM))
    lines = [
        f"Scored {len(scored):,} messages: {summary.ham:,} ham and {summary.spam:,} spam. Lower is better.",
        f"  Good mail put in Junk                 {percent(summary.ham_lost):>7}  ({wrong[Label.HAM]:,})",
        f"  Spam missed                           {percent(summary.spam_missed):>7}  ({wrong[Label.SPAM]:,})",
        f"  Spam missed at 1% good mail in Junk   {percent(summary.missed_at_1_percent):>7}",
        f"  Spam missed at 0.1% good mail in Junk {percent(summary.missed_at_01_percent):>7}",
        f"  Area above the ROC (1-ROCA)         {percent(summary.roc_area_above, 4):>9}",
    ]
    if math.isnan(summary.roc_area_above):
        lines.append("Only one class was scored: the figures marked n/a need both spam and ham.")
    return "\n".join(lines)
