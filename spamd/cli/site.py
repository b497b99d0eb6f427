"""The site's model and lessons, for commands that only look. They never create a database."""

import click

from spamd.config import Settings
from spamd.labels import Label
from spamd.learning.trainer import current
from spamd.model.scorer import MIN_LESSONS, Scorer
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Lesson


def site_scorer(settings: Settings) -> Scorer:
    with Database.open(settings, create=False) as database:
        scorer = current(database).scorer
    if min((counts := scorer.lessons).values()) < MIN_LESSONS:
        click.echo(
            f"Untrained: {database.name} has {counts[Label.SPAM]:,} spam and {counts[Label.HAM]:,} ham "
            f"lessons, and a verdict takes {MIN_LESSONS} of each. Add some with `spamd learn`.",
            err=True,
        )
    return scorer


def site_lessons(settings: Settings) -> list[Lesson]:
    with Database.open(settings, create=False) as database:
        return list(Ledger(database).lessons())
