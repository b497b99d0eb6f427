"""Searches the lessons a page at a time, and says how much of one may be shown."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spamd.admin.lessons import ListedLesson, record
from spamd.errors import SpamdError
from spamd.labels import CORRECTIONS, Label
from spamd.store import lesson_search, selection
from spamd.store.errors import DamagedError
from spamd.store.ledger import ID_BYTES, Ledger, lesson_id
from spamd.store.selection import Selection

#: Senders and subjects are packed, so a search for text reads each lesson. It pauses after this long.
SEARCH_SECONDS = 0.15


class Page(NamedTuple):
    lessons: list[ListedLesson]
    #: How many the selection has, whatever their text.
    total: int
    #: The position at which to go on, or None at the end.
    older: int | None


def search(ledger: Ledger, chosen: Selection, text: str, before: int | None, size: int) -> Page:
    """Newest first. The text may be anywhere in the sender or the subject, or be the id."""
    total, wanted, found = lesson_search.count(ledger, chosen), text.strip().casefold(), list[ListedLesson]()
    pause = time.monotonic() + SEARCH_SECONDS
    for read, lesson in enumerate(lesson_search.newest(ledger, chosen, before)):
        if len(found) == size or (read and time.monotonic() > pause):
            return Page(found, total, lesson.position + 1)
        one = record(lesson)
        if wanted in f"{one['from']}\n{one['subject']}".casefold() or wanted == one["id"]:
            found.append(one)
    return Page(found, total, None)


def with_ids(ledger: Ledger, ids: Iterable[str]) -> Selection:
    try:
        prefixes = [bytes.fromhex(one) for one in ids]
    except ValueError:
        prefixes = []
    whole = (prefix for prefix in prefixes if len(prefix) == ID_BYTES)
    if not (digests := [digest for one in whole for digest in selection.digests_starting(ledger, one)]):
        raise SpamdError("no such lesson is in the ledger: it may have been forgotten, or have expired")
    return Selection(frozenset(digests))


def describe(ledger: Ledger, lesson_id: str) -> ListedLesson:
    """With every vote. Its text is given only if a user reported it as spam: other mail is private."""
    votes = selection.chosen(ledger, with_ids(ledger, [lesson_id]))
    lesson, cast = next(selection.lessons_of(ledger, votes))
    is_reported = any(vote.label is Label.SPAM and vote.source in CORRECTIONS for vote in cast)
    try:
        text = lesson.mail.text if is_reported else None
    except DamagedError:
        text = None
    return record(lesson, cast) | {"text": text}


def unchanged(ledger: Ledger, found: Sequence[ListedLesson]) -> list[ListedLesson]:
    """Those of an earlier listing that nobody has relabelled or forgotten since."""
    standing = {(lesson_id(digest), label, source) for digest, label, source in lesson_search.labels(ledger)}
    return [one for one in found if (one["id"], one["label"], one["source"]) in standing]
