"""Finds, describes and forgets lessons."""

import re
from collections.abc import Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

from spamd.errors import SpamdError
from spamd.learning import trainer
from spamd.mail import mailboxes
from spamd.mail.identity import digest
from spamd.store import selection
from spamd.store.errors import DamagedError
from spamd.store.ledger import Ledger, Lesson
from spamd.store.votes import StoredVote

Record = dict[str, Any]


def digests_named(ledger: Ledger, name: str) -> list[bytes]:
    if re.fullmatch(r"(?:[0-9a-fA-F]{2}){4,16}", name.strip()) and not Path(name).exists():
        found = selection.digests_starting(ledger, bytes.fromhex(name))
        if len(found) != 1:
            raise SpamdError(f"{len(found) or 'no'} lessons have the id {name}: `spamd lessons` lists them")
        return found
    return [digest(one.raw) for one in mailboxes.read(name) if isinstance(one, mailboxes.Message)]


def wipe_forgotten(ledger: Ledger, progress: trainer.Progress) -> None:
    """Take the traces of forgotten lessons out of the saved model, and off the disk."""
    try:
        trainer.refresh(ledger, progress)
    finally:
        ledger.database.erase_deleted()


def records(ledger: Ledger, votes: Sequence[StoredVote]) -> Iterator[Record]:
    return starmap(record, selection.lessons_of(ledger, votes))


def record(lesson: Lesson, votes: Sequence[StoredVote] = ()) -> Record:
    try:
        mail = lesson.mail
        about = {"from": mail.sender, "subject": mail.subject}
    except DamagedError:
        about = {"from": "", "subject": "(damaged)"}
    cast = {"votes": [_vote(vote) for vote in votes]} if votes else {}
    return {"id": lesson.id, **_vote(lesson), "score": lesson.score, **about, **cast}


def _vote(vote: StoredVote | Lesson) -> dict[str, str]:
    time = vote.taught.astimezone().isoformat(timespec="seconds")
    return {"label": vote.label, "source": vote.source, "user": vote.teacher, "time": time}
