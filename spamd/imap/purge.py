"""Withdraws the samples whose mail was deleted. Each time costs a rebuild, so it is done once a day."""

import structlog

from spamd.imap.records import DAY
from spamd.labels import Label
from spamd.learning import opinions
from spamd.store import jobs, samples
from spamd.store.database import Database
from spamd.store.ledger import Ledger

_JOB = "purge_samples"
#: Junk is emptied as a matter of course. That must not leave the model with too little spam to work.
LEAST_SPAM = 200


def purge_samples(database: Database, now: float) -> None:
    today, last = int(now // DAY), jobs.position(database, _JOB)
    if last == today or not _due(database):
        return
    with database.write():
        if not ((due := _due(database)) and jobs.advance(database, _JOB, last, today)):
            return
        for sample in due:
            opinions.withdraw(database, sample.teacher, sample.digest, samples_only=True)
        samples.remove(database, due)
    database.erase_deleted()
    structlog.get_logger().info("samples purged", samples=len(due))


def _due(database: Database) -> list[samples.DeletedSample]:
    if not (waiting := samples.waiting(database)):
        return []
    spare = Ledger(database).counts()[Label.SPAM] - min(LEAST_SPAM, database.settings.store.min_lessons)
    spam = [sample for sample in waiting if sample.label is Label.SPAM]
    return [sample for sample in waiting if sample.label is not Label.SPAM] + spam[: max(spare, 0)]
