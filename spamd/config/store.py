"""Settings of the database and of the ledger's size."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from spamd.config.section import Section


class Store(Section, frozen=True):
    #: A PostgreSQL URL, `postgresql://USER@HOST/DATABASE`, for several hosts that share one ledger.
    #: Unset, the database is `spamd.db` in the data folder.
    url: str | None = None
    #: A file that holds the PostgreSQL password.
    password_file: Path | None = None
    #: The most lessons kept of spam, and of ham. Past it the oldest 5% go, old samples first.
    max_lessons: Annotated[int, Meta(ge=1)] = 10_000
    #: Lessons, correspondents and the marks of forgotten lessons expire after this many days.
    keep_days: Annotated[int, Meta(ge=1, le=36_500)] = 365
    #: What the postmaster taught does not expire while there are only this many lessons of its label.
    min_lessons: Annotated[int, Meta(ge=0)] = 1_000
    #: How long to wait for a database that another program has locked.
    lock_wait_seconds: Annotated[float, Meta(gt=0, le=3600)] = 10

    def __post_init__(self) -> None:
        # The URL may hold a password, so no message repeats it.
        if self.url is None:
            return
        if not self.url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise ValueError("`url` must begin with postgresql://. For SQLite, leave it out and set `data`")
        if self.url.count("@") > 1:
            raise ValueError("`url` has a second @: write it as %40, or use `password_file`")
