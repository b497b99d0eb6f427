"""Shows the batches of moves that were held, and approves or drops them."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import structlog
from sqlalchemy import Connection

from spamd.command import COMMAND
from spamd.errors import SpamdError
from spamd.labels import Label
from spamd.learning import settling
from spamd.mail.parse import Mail
from spamd.store import opinions, preferences
from spamd.store.database import Database
from spamd.store.ledger import Ledger, lesson_id
from spamd.store.opinions import Reason, State, StoredOpinion

EXPLANATIONS = {
    Reason.MASS_MOVE: "The user made many moves against the filter's judgement in one day.",
    Reason.ACCOUNT_SHARE: "This account has given more than its share of the week's corrections.",
    Reason.DOMAIN_SHARE: "This account's domain has given more than its share of the week's corrections.",
    Reason.MAILBOX_RESTORE: "The mailbox seems to have been put back from a backup.",
    Reason.USER_RULE: "A rule of the user's own seems to file this mail in Junk.",
    Reason.NOT_FILED: "`feedback.spam_is_filed` is set, but marked spam is not reaching Junk.",
    Reason.BACKUP_RESTORE: f"These moves were made after the backup that `{COMMAND} restore` brought back.",
}


class HeldBatch(NamedTuple):
    id: int
    user: str
    label: Label
    reason: Reason
    explanation: str
    messages: int
    began: datetime
    expires: datetime


def batches(database: Database) -> list[HeldBatch]:
    """Oldest first."""
    with database.read() as connection:
        return [
            HeldBatch(
                *one[:4], EXPLANATIONS[one.reason], one.messages, one.began, one.ended + opinions.HELD_FOR
            )
            for one in opinions.held(connection)
        ]


def messages(database: Database, batch: int) -> list[dict[str, Any]]:
    """`score` is what the model gave each when it was moved."""
    with database.read() as connection:
        held = _held(connection, batch)
        mails = settling.mails_of(connection, {one.digest for one in held})
    described = ((one, mails.get(one.digest, Mail(subject="(damaged)"))) for one in held)
    return [
        {"id": lesson_id(one.digest), "from": mail.sender, "subject": mail.subject, "score": one.score}
        for one, mail in described
    ]


def approve(database: Database, batch: int) -> int:
    """Teach it as its user's votes, and say how many."""
    with database.write() as connection:
        held = _held(connection, batch)
        user, label = held[0].teacher, held[0].label
        # A batch that the user did not mean has left their opposite opinions standing.
        theirs = opinions.of_user(connection, user, [one.digest for one in held])
        opposite = [one for one in theirs if one.label is not label]
        opinions.remove(connection, opposite)
        preferences.forget(connection, _moves(opposite))
        Ledger(database).withdraw_all(_moves(opposite))
        for one in held:
            one.state, one.weight, one.need, one.surprise = State.TAUGHT, 1, 0, 0
        settling.settle(database, dict.fromkeys(held, State.WAITING), datetime.now(UTC))
    structlog.get_logger().info("batch approved", batch=batch, user=user, messages=len(held))
    return len(held)


def drop(database: Database, batch: int) -> int:
    """Erase its mail and the preferences that it made, and say how many messages it had."""
    with database.write() as connection:
        held = _held(connection, batch)
        for one in held:
            one.state = State.DROPPED
        opinions.save(connection, held)
        preferences.forget(connection, _moves([one for one in held if one.weight]))
    structlog.get_logger().info("batch dropped", batch=batch, user=held[0].teacher, messages=len(held))
    return len(held)


def _held(connection: Connection, batch: int) -> list[StoredOpinion]:
    if not (0 < batch < 2**63 and (held := opinions.in_batch(connection, batch))):
        raise SpamdError(f"no held batch has the number {batch}: `{COMMAND} review` lists them")
    return held


def _moves(some: list[StoredOpinion]) -> list[tuple[str, bytes]]:
    return [(one.teacher, one.digest) for one in some]
