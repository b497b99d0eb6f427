"""What the jobs do, each in a process of its own. All take the database and a `Progress` first."""

import os
from pathlib import Path

from spamd.admin import lessons
from spamd.admin import recall as recalling
from spamd.admin.explain import Explanation, explain_message
from spamd.admin.saved import only_message
from spamd.admin.teach import Fetched, teach_records
from spamd.evaluation import calibration, suspects
from spamd.evaluation.measures import Scores
from spamd.evaluation.protocol import Progress
from spamd.labels import Label
from spamd.learning.knowledge import for_files
from spamd.learning.trainer import current
from spamd.store.database import Database
from spamd.store.history.database import History
from spamd.store.ledger import Ledger

_CLUES = 8


def explain(database: Database, _: Progress, upload: bytes) -> Explanation:
    """It is read as `spamd explain` reads a file, but from one that is only in memory."""
    path = Path(f"/proc/self/fd/{os.memfd_create('upload')}")
    path.write_bytes(upload)
    raw = only_message(path)
    return explain_message(raw, current(database).scorer, database.settings, _CLUES, for_files(database))


def score_lessons(database: Database, progress: Progress) -> tuple[Scores, Scores]:
    return calibration.held_out_scores(list(Ledger(database).lessons()), database.settings, progress)


def find_suspects(database: Database, progress: Progress) -> list[lessons.ListedLesson]:
    found = suspects.find(list(Ledger(database).lessons()), progress)
    return [lessons.record(one.lesson) | {"score": one.score} for one in found]


def wipe_forgotten(database: Database, progress: Progress) -> None:
    lessons.wipe_forgotten(
        Ledger(database), lambda items, what, total: progress(items, what, total, "lessons")
    )


def teach(database: Database, _: Progress, ids: list[int], label: Label) -> Fetched:
    with History.open(database.settings) as history:
        return teach_records(Ledger(database), history, ids, label)


def plan_recall(
    database: Database, _: Progress, message: int, exact: bool, any_sender: bool
) -> recalling.Plan:
    return recalling.plan(database.settings, message, exact=exact, any_sender=any_sender)


def recall(database: Database, _: Progress, plan: recalling.Plan) -> recalling.Result:
    return recalling.carry_out(database, plan)


def undo_recall(database: Database, _: Progress, number: int) -> recalling.Result:
    return recalling.undo(database, number)
