"""Finds, describes and forgets lessons."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import starmap
from pathlib import Path
from typing import Any

from spamd.command import COMMAND
from spamd.errors import SpamdError
from spamd.learning import trainer
from spamd.mail import mailboxes
from spamd.mail.identity import digest
from spamd.store import selection, watching
from spamd.store.errors import DamagedError
from spamd.store.ledger import Ledger, Lesson
from spamd.store.votes import StoredVote

#: A lesson as `--json` prints it.
ListedLesson = dict[str, Any]


def digests_named(ledger: Ledger, name: str) -> list[bytes]:
    if re.fullmatch(r"(?:[0-9a-fA-F]{2}){4,16}", name.strip()) and not Path(name).exists():
        found = selection.digests_starting(ledger, bytes.fromhex(name))
        if len(found) != 1:
            raise SpamdError(
                f"{len(found) or 'no'} lessons have the id {name}: `{COMMAND} lessons` lists them"
            )
        return found
    return [digest(one.raw) for one in mailboxes.read(name) if isinstance(one, mailboxes.Message)]


def check_user(ledger: Ledger, user: str | None) -> None:
    """Refuse an unknown name, if it is near that of a teacher or of a watched account."""
    if user is None:
        return
    known = (*watching.names(ledger.database), *selection.teachers(ledger))
    name, teachers = user.strip().lower(), {one.lower(): one for one in known}
    if name in teachers:
        return
    same_person = [one for one in teachers if one.partition("@")[0] == name.partition("@")[0]]
    if near := same_person or get_close_matches(name, teachers, cutoff=0.7):
        names = " or ".join(repr(teachers[one]) for one in near[:3])
        raise SpamdError(f"no lesson is from {user!r}. Did you mean {names}?")


def wipe_forgotten(ledger: Ledger, progress: trainer.Progress) -> None:
    """Take the traces of forgotten lessons out of the saved model, and off the disk."""
    try:
        trainer.refresh(ledger, progress)
    finally:
        ledger.database.erase_deleted()


def records(ledger: Ledger, votes: Sequence[StoredVote]) -> Iterator[ListedLesson]:
    return starmap(record, selection.lessons_of(ledger, votes))


def record(lesson: Lesson, votes: Sequence[StoredVote] = ()) -> ListedLesson:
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
