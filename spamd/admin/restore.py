"""Brings a backup back, but not the people who were erased after it was made."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spamd.admin.erase import Person, erase_from_database
from spamd.config import Settings
from spamd.store import backup, erased
from spamd.store.database import Database
from spamd.store.errors import DamagedError


class Restored(NamedTuple):
    #: Whether the backup held someone who has been erased since. Its model then holds them too.
    erased_again: bool
    #: Where the old database is now, if it was damaged.
    damaged: Path | None = None


def restore(settings: Settings, file: Path, force: bool) -> Restored:
    with backup.opened(settings, file) as source:
        erased_again = _erase_again(source, _marks(settings))
        try:
            with Database.open(settings) as database:
                backup.restore(source, database, force)
        except DamagedError:
            if not force or settings.store.url:
                raise
            return Restored(erased_again, backup.replace_damaged(source))
    return Restored(erased_again)


def _marks(settings: Settings) -> erased.Marks:
    marks = erased.in_file(settings.data)
    with suppress(DamagedError), Database.open(settings, create=False) as database:
        marks |= erased.in_database(database)
    return marks


def _erase_again(source: Database, marks: erased.Marks) -> bool:
    known = erased.in_database(source)
    later = {mark: time for mark, time in marks.items() if time > known.get(mark, 0)}
    names = erased.names_in(source, later)
    for name in names:
        erase_from_database(source, Person(name, frozenset([name])))
    erased.put(source, later)
    return bool(names)
