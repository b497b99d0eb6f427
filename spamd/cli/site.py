"""The site's model and lessons, for commands that only look. They never create a database."""

import click

from spamd.command import COMMAND
from spamd.config import Settings
from spamd.filter.knowledge import Knowledge
from spamd.learning.knowledge import for_files
from spamd.learning.trainer import current
from spamd.model.readiness import shortfall
from spamd.model.scorer import Scorer
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Lesson


def site_filter(settings: Settings) -> tuple[Scorer, Knowledge]:
    with Database.open(settings, create=False) as database:
        scorer, knowledge = current(database).scorer, for_files(database)
    if missing := shortfall(scorer.received):
        click.echo(f"Untrained: {database.name} needs {missing}. Teach it with `{COMMAND} learn`.", err=True)
    return scorer, knowledge


def site_lessons(settings: Settings) -> list[Lesson]:
    with Database.open(settings, create=False) as database:
        return list(Ledger(database).lessons())
