"""`spamd lessons suspects`: list the lessons that the rest of the ledger contradicts."""

import click

from spamd.admin.lessons import record
from spamd.cli.listing import show
from spamd.cli.progress import progress
from spamd.cli.site import site_lessons
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.evaluation.suspects import find


@click.command(epilog=f"Example: {COMMAND} lessons suspects --json")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def suspects(settings: Settings, as_json: bool) -> None:
    """List lessons that the others contradict, the worst first. Most of them are mislabelled.

    The score is the one that a model gives which was not taught the lesson. Nothing is changed.
    """
    lessons = site_lessons(settings)
    found = find(lessons, progress)
    if found or as_json:
        show((record(one.lesson) | {"score": one.score} for one in found), as_json)
    if not as_json:
        click.echo(f"The others contradict {len(found):,} of {len(lessons):,} lessons.")
    if found and not as_json:
        click.echo(f"Take a wrong one back with `{COMMAND} lessons forget ID`.")
