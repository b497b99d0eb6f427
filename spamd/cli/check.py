"""`spamd check`: score saved mail as the daemon would. It learns nothing and writes nothing."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import click

from spamd.cli.progress import progress
from spamd.cli.site import site_filter
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.evaluation.protocol import Scored
from spamd.filter.decision import Decision
from spamd.filter.envelope import Envelope
from spamd.filter.screening import screen
from spamd.labels import Verdict
from spamd.mail.mailboxes import Skipped, indexed_bytes, read, read_index

T = TypeVar("T")


@click.command(
    epilog=f"""\b
Examples:
  {COMMAND} check message.eml
  {COMMAND} check ~/Maildir archive.mbox.gz
  {COMMAND} check --index corpus/index > scores.tsv
"""
)
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(allow_dash=True, readable=False))
@click.option(
    "--index",
    metavar="INDEX",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Score the messages of an INDEX, and print their path, label, score and verdict, tab-separated.",
)
@click.pass_obj
def check(settings: Settings, paths: tuple[str, ...], index: Path | None) -> None:
    """Print the verdict and score of each message.

    A PATH is a message, a folder, an mbox, a Maildir, or - for standard input. The exit status is 1 if a
    PATH could not be scored, and 0 otherwise, whatever the verdicts.
    """
    if bool(paths) == bool(index):
        raise click.UsageError("give either one or more PATHs, or --index")
    if index:
        _check_index(index, settings)
    elif not _check_paths(paths, settings):
        sys.exit(1)


def _check_index(index: Path, settings: Settings) -> None:
    entries, decide = read_index(index), _decider(settings)
    for label, name, file in _watched(entries):
        decision = decide(indexed_bytes(file))
        line = Scored(name, label, decision.score, decision.verdict is Verdict.SPAM).line()
        click.echo(line.encode(errors="surrogateescape"))


def _check_paths(paths: Sequence[str], settings: Settings) -> bool:
    mailboxes, decide = [read(path) for path in paths], _decider(settings)
    named, all_scored = set(map(Path, paths)), True
    for found in _watched(chain.from_iterable(mailboxes)):
        if isinstance(found, Skipped):
            click.echo(printable(f"Skipped {found.name}: {found.reason}"), err=True)
            all_scored &= Path(found.name) not in named
        else:
            decision = decide(found.raw)
            click.echo(f"{decision.verdict:<9} {decision.score:.3f}  {printable(found.name)}")
    return all_scored


def _decider(settings: Settings) -> Callable[[bytes], Decision]:
    scorer, knowledge = site_filter(settings)
    return lambda raw: screen(raw, Envelope(), scorer, settings, knowledge).decision


def _watched(items: Iterable[T]) -> Iterable[T]:
    """On a terminal the verdicts themselves show the progress."""
    return items if sys.stdout.isatty() else progress(items, "Scoring")
