"""Brings the ledger into line with opinions whose state has changed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from operator import attrgetter

import structlog
from sqlalchemy import Connection

from spamd.learning import binding
from spamd.mail.parse import Mail
from spamd.store import excerpts
from spamd.store import opinions as stored_opinions
from spamd.store.database import Database
from spamd.store.errors import DamagedError
from spamd.store.ledger import Ledger, Outcome, Vote, lesson_id
from spamd.store.opinions import UNDECIDED, State, StoredOpinion

log = structlog.get_logger()


def settle(
    database: Database,
    changed: Mapping[StoredOpinion, State | None],
    now: datetime,
    mails: Mapping[bytes, Mail] = {},
    samples: Sequence[Vote] = (),
) -> list[Outcome]:
    """`changed` has each one's state before. `mails` are those that are not stored yet."""
    ledger = Ledger(database)
    with database.write() as connection:
        mails = {**mails_of(connection, {one.digest for one in changed} - mails.keys()), **mails}
        for one in changed:
            if one.digest not in mails:  # Its lesson has expired, or was damaged.
                one.state = State.DROPPED
        undecided = {one.digest for one in changed if one.state in UNDECIDED}
        stored_opinions.save(connection, list(changed), {at: excerpts.encode(mails[at]) for at in undecided})
        moved = {one: before for one, before in changed.items() if one.state is not before}
        binding.spare_personal_mail(connection, moved, mails)
        ledger.withdraw_all(
            [(one.teacher, one.digest) for one, before in moved.items() if _unteaches(one, before)]
        )
        votes = [
            Vote(one.digest, mails[one.digest], one.label, one.source, one.teacher, one.arrived)
            for one in moved
            if one.state is State.TAUGHT
        ]
        database.after_commit(partial(_report, moved))
        # The order of digests mixes the labels. A long run of one would pull an online model its way.
        return ledger.teach(sorted([*votes, *samples], key=attrgetter("digest")), now)


def mails_of(connection: Connection, digests: Collection[bytes]) -> dict[bytes, Mail]:
    mails = {}
    for digest, excerpt in stored_opinions.excerpts_of(connection, digests).items():
        with suppress(DamagedError):
            mails[digest] = excerpts.decode(excerpt)
    return mails


def _unteaches(opinion: StoredOpinion, before: State | None) -> bool:
    """A report that waits still ends the user's own sample of that mail. One that is held changes nothing."""
    if before is None:
        return opinion.state in (State.WAITING, State.OUTVOTED)
    return before is State.TAUGHT


def _report(changed: Collection[StoredOpinion]) -> None:
    held = Counter((one.batch, one.teacher, one.label, one.reason) for one in changed if one.batch)
    for (batch, user, label, reason), count in held.items():
        log.warning(
            "moves held", batch=batch, user=user, label=str(label), reason=str(reason), messages=count
        )
    for one in changed:
        if one.state in (State.WAITING, State.OUTVOTED):
            log.info(
                "opinion",
                id=lesson_id(one.digest),
                label=str(one.label),
                user=one.teacher,
                state=str(one.state),
            )
