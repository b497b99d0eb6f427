"""Prints lessons, as a table or as a JSON array, one at a time."""

import sys
from collections.abc import Iterable, Iterator

from spamd.admin.lessons import ListedLesson
from spamd.cli.json_output import print_json_array
from spamd.cli.terminal import minute, printable, score

_row = "{:12}  {:16}  {:5}  {:10}  {:>5}  {:20}  {:30.30}  {:.60}\n".format


def show(records: Iterable[ListedLesson], as_json: bool = False) -> None:
    if as_json:
        print_json_array(records)
    else:
        sys.stdout.writelines(_table(records))
    sys.stdout.flush()


def _table(records: Iterable[ListedLesson]) -> Iterator[str]:
    yield _row("ID", "TAUGHT", "LABEL", "SOURCE", "SCORE", "USER", "FROM", "SUBJECT")
    for one in records:
        others = len(one.get("votes", ())[1:])
        user = f"{one['user']} +{others}" if others else one["user"]
        about = map(printable, (user, one["from"], one["subject"]))
        yield _row(one["id"], minute(one["time"]), one["label"], one["source"], score(one["score"]), *about)
