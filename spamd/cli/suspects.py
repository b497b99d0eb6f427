"""`spamd lessons suspects`: list the lessons that the rest of the ledger contradicts."""

import json

import click

from spamd.cli.progress import progress
from spamd.cli.site import site_lessons
from spamd.cli.terminal import printable
from spamd.config import Settings
from spamd.lab.suspects import find


@click.command(epilog="Example: spamd lessons suspects --json")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def suspects(settings: Settings, as_json: bool) -> None:
    """List lessons that the others contradict, the worst first. Most of them are mislabelled.

    The score is the one that a model gives which was not taught the lesson. Nothing is changed.
    """
    lessons = site_lessons(settings)
    found = find(lessons, progress)
    rows = [
        {"id": one.lesson.id, "label": one.lesson.label, "subject": one.lesson.mail.subject} for one in found
    ]
    click.echo(json.dumps(rows) if as_json else "\n".join(printable(" ".join(row.values())) for row in rows))
