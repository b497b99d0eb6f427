"""Withdraws the samples whose mail was deleted. Each time costs a rebuild, so it is done once a day."""

import structlog

from spamd.imap.records import DAY
from spamd.learning import opinions
from spamd.store import jobs, samples
from spamd.store.database import Database

_JOB = "purge_samples"


def purge_samples(database: Database, now: float) -> None:
    today, last = int(now // DAY), jobs.position(database, _JOB)
    if last == today or not samples.waiting(database):
        return
    with database.write():
        if not ((due := samples.waiting(database)) and jobs.advance(database, _JOB, last, today)):
            return
        for sample in due:
            opinions.withdraw(database, sample.teacher, sample.digest, samples_only=True)
        samples.remove(database, due)
    database.erase_deleted()
    structlog.get_logger().info("samples purged", samples=len(due))
