"""Prints lessons, as a table or as a JSON array, one at a time."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from spamd.cli.terminal import printable
from spamd.store.errors import DamagedError
from spamd.store.ledger import Lesson
from spamd.store.votes import Ballot

Record = dict[str, Any]

_row = "{:12}  {:16}  {:5}  {:10}  {:>5}  {:20}  {:30.30}  {:.60}\n".format


def record(lesson: Lesson, votes: Sequence[Ballot] = ()) -> Record:
    try:
        mail = lesson.mail
        about = {"from": mail.sender, "subject": mail.subject}
    except DamagedError:
        about = {"from": "", "subject": "(damaged)"}
    cast = {"votes": [_vote(vote) for vote in votes]} if votes else {}
    return {"id": lesson.id, **_vote(lesson), "score": lesson.score, **about, **cast}


def show(records: Iterable[Record], as_json: bool = False) -> None:
    sys.stdout.writelines(_json(records) if as_json else _table(records))
    sys.stdout.flush()


def _vote(vote: Ballot | Lesson) -> dict[str, str]:
    time = vote.taught.astimezone().isoformat(timespec="seconds")
    return {"label": vote.label, "source": vote.source, "user": vote.teacher, "time": time}


def _json(records: Iterable[Record]) -> Iterator[str]:
    yield "["
    yield from (f"{',' * bool(number)}\n{json.dumps(one)}" for number, one in enumerate(records))
    yield "\n]\n"


def _table(records: Iterable[Record]) -> Iterator[str]:
    yield _row("ID", "TAUGHT", "LABEL", "SOURCE", "SCORE", "USER", "FROM", "SUBJECT")
    for one in records:
        score = "-" if one["score"] is None else f"{one['score']:.3f}"
        others = len(one.get("votes", ())[1:])
        user = f"{one['user']} +{others}" if others else one["user"]
        about = map(printable, (user, one["from"], one["subject"]))
        yield _row(one["id"], one["time"][:16].replace("T", " "), one["label"], one["source"], score, *about)
