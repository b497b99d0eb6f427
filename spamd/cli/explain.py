"""`spamd explain`: show why one message gets its score."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from spamd.admin.explain import Clue, Explanation, Read, explain_message
from spamd.admin.saved import only_message
from spamd.cli.json_output import print_json
from spamd.cli.record import is_id, show_record
from spamd.cli.site import site_filter
from spamd.cli.terminal import printable
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.labels import Label

BAR_WIDTH = 10
TEXT_WIDTH, TEXT_LINES = 100, 8


@click.command(
    epilog=f"""\b
Examples:
  {COMMAND} explain message.eml
  {COMMAND} explain 48213
  {COMMAND} explain --json --limit 20 - < message.eml
"""
)
@click.argument("message", type=click.Path(allow_dash=True, readable=False))
@click.option(
    "--limit", default=10, show_default=True, type=click.IntRange(1), help="Clues to show each way."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def explain(settings: Settings, message: str, limit: int, as_json: bool) -> None:
    """Show a message's verdict, what was read of it, and the evidence that weighed most either way.

    MESSAGE is a file that holds one message, or - for standard input. It may also be an id from
    `history`, a queue id or a Message-ID: then it shows what happened to that message at the time.
    """
    if is_id(message):
        show_record(settings, message, as_json)
        return
    raw, (scorer, knowledge) = only_message(message, printable(message)), site_filter(settings)
    found = explain_message(raw, scorer, settings, limit, knowledge)
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(_lines(found)))


def _lines(found: Explanation) -> Iterator[str]:
    yield f"From      {printable(found.sender)}"
    yield f"Subject   {printable(found.subject)}"
    yield f"Verdict   {click.style(found.verdict, bold=True)}"
    yield f"Score     {found.score:.3f} by the {found.model} model; the threshold is {found.required:g}"
    yield f"Members   chi2 {found.chi2:.3f}, logistic {found.logistic:.3f}"
    shares = ", ".join(f"{name} {share:+.2f}" for name, share in found.shares.items() if share)
    yield f"Shares    {shares or 'none'}"
    yield f"Lessons   {found.lessons[Label.SPAM]:,} spam, {found.lessons[Label.HAM]:,} ham"
    if found.note:
        yield f"\n{found.note}"
    yield from _what_was_read(found.read)
    clues = sorted(found.evidence, key=lambda clue: -abs(clue.weight))
    for side, sign, colour in (("spam", 1, "red"), ("ham", -1, "green")):
        yield f"\nEvidence for {side}"
        yield from [_row(clue, clues, colour) for clue in clues if clue.weight * sign > 0] or ["  none"]


def _what_was_read(read: Read) -> Iterator[str]:
    yield "\nWhat was read"
    lines = textwrap.wrap(
        printable(read.text), TEXT_WIDTH, max_lines=TEXT_LINES, placeholder=" ... (--json has more)"
    )
    yield from (f"  {line}" for line in lines or ["no text"])
    facts = {
        "Links": ", ".join(read.links),
        "Links that show another domain": read.deceptive_links,
        "Attachments": ", ".join(one.strip() for one in read.attachments),
        "Also read": ", ".join(read.carried),
        "Hidden, and left out": read.hidden and f"{read.hidden}% of the text",
        "Oddities": ", ".join(read.oddities),
    }
    yield from (printable(f"  {name}: {value}") for name, value in facts.items() if value)


def _row(clue: Clue, clues: Sequence[Clue], colour: str) -> str:
    bar = "#" * max(1, round(BAR_WIDTH * abs(clue.weight / clues[0].weight)))
    kind = clue.kind.ljust(max(len(one.kind) for one in clues))
    return f"  {clue.weight:+7.3f} {click.style(bar.ljust(BAR_WIDTH), colour)} {kind}  {printable(clue.text)}"
