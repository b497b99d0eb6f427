"""Tells what became of a message: its record, its verdict in a sentence, and what its readers did."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from spamd.errors import SpamdError
from spamd.filter.decision import Action
from spamd.labels import DecidedBy, Verdict
from spamd.model.sender_checks import Check
from spamd.store.history import actions, counts, search
from spamd.store.history.actions import UserAction
from spamd.store.history.database import History
from spamd.store.history.record import Record

#: The keys of `described` that make the columns of a spreadsheet.
COLUMNS = (
    "id",
    "time",
    "from",
    "to",
    "subject",
    "verdict",
    "score",
    "why",
    "queue_id",
    "client",
    "message_id",
)

_PAGE = 200
_MEANINGS = {check.value: check.meaning for check in Check}
_OUTCOMES = {
    Verdict.SPAM: "It was marked as spam",
    Verdict.UNSURE: "It was let through as unsure",
    Verdict.HAM: "It was let through as good mail",
    Verdict.ALLOWED: "It was allowed",
    Verdict.UNTRAINED: "It was let through",
    Verdict.UNSCORED: "It was let through with no score",
}
_CAUSES = {
    DecidedBy.GTUBE: "it holds the GTUBE test string",
    DecidedBy.EXEMPT: "of an entry under [exempt] in the config",
    DecidedBy.LIST: "of the postmaster's entry",
    DecidedBy.PREFERENCE: "of what its recipient did with this sender's earlier mail",
    DecidedBy.SENDER_CHECKS: "of the sender checks",
    DecidedBy.CORRECTION: "it is nearly the same as a message that was corrected",
    DecidedBy.FAILURE: "the filter failed; the log's `failure` event says how",
}


def find(history: History, name: str) -> Record:
    """By its id, or else the newest with this queue id or Message-ID."""
    name = name.strip()
    if name.isdecimal() and len(name) < 19 and (record := search.by_id(history, int(name))):
        return record
    if name and (found := search.search(history, search.Search(name=name), 1)):
        return found[0]
    raise SpamdError(f"no message in the history has the id {name!r}. {reach(history)}")


def reach(history: History) -> str:
    """Say how far back the history goes, for one who found nothing in it."""
    if not history.settings.history.enabled:
        return "The history is off: set `history.enabled` to keep one."
    if oldest := search.oldest(history):
        return f"The history goes back to {oldest.astimezone():%Y-%m-%d %H:%M}."
    return f"The history in {history.name} is empty."


def why(record: Record) -> str:
    """The verdict and its cause, in one sentence."""
    if record.outgoing:
        held = "It was deferred" if record.action == Action.DEFER else "It was passed on unchanged"
        return f"{held}, as mail that {record.login or 'a client of the site'} sent."
    outcome = "It was rejected as spam" if record.action == Action.REJECT else _OUTCOMES[record.verdict]
    if record.action == Action.PASS and record.verdict is Verdict.SPAM:
        outcome = "It would have been marked as spam"
    dry_run = " This was a dry run, so the message was not changed." * (record.action == Action.PASS)
    return f"{outcome}, because {_cause(record)}.{dry_run}"


def checks(record: Record) -> list[str]:
    """What the sender checks found, in words."""
    return [_MEANINGS.get(name, name) for name in record.delivery.checks] if record.delivery else []


def client_of(record: Record) -> str:
    """Where it came from, behind the site's relays if that is known."""
    return record.delivery.client if record.delivery and record.delivery.client else record.client


def described(history: History, records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    """Each as `--json` prints it."""
    records = iter(records)
    while page := list(islice(records, _PAGE)):
        done: dict[bytes, list[UserAction]] = {}
        for action in actions.of_messages(history, {record.digest for record in page}):
            done.setdefault(action.digest, []).append(action)
        yield from (_described(record, done.get(record.digest, [])) for record in page)


def _cause(record: Record) -> str:
    if record.verdict is Verdict.UNTRAINED:
        return "the filter had too few lessons to judge it"
    if record.decided_by is DecidedBy.SCORE:
        side = "reached" if record.verdict is Verdict.SPAM else "was under"
        return f"its score, {record.score or 0:.3f}, {side} the threshold of {record.required:g}"
    detail = "; ".join(checks(record)) if record.decided_by is DecidedBy.SENDER_CHECKS else record.rule
    return _CAUSES[record.decided_by] + (f": {detail}" if detail else "")


def _described(record: Record, done: list[UserAction]) -> dict[str, Any]:
    ruled = record.decided_by not in (DecidedBy.SCORE, DecidedBy.SENDER_CHECKS)
    reasons: list[tuple[str, str, float]] = [(record.decided_by, record.rule or _cause(record), 0.0)] * ruled
    # Mail that was clearly good has no clues.
    reasons += record.reasons or [("member", name, share) for name, share in record.shares.items()]
    other = {"name": record.other_filter, "verdict": counts.other_verdict(record)}
    described: dict[str, Any] = msgspec.to_builtins(
        {
            "id": str(record.id),
            "time": record.time.astimezone().isoformat(timespec="seconds"),
            "from": record.sender,
            "to": list(record.recipients),
            "subject": record.subject,
            "verdict": record.verdict,
            "score": record.score,
            "required": record.required,
            "action": record.action,
            "decided_by": record.decided_by,
            "why": why(record),
            "reasons": [{"kind": kind, "text": text, "weight": weight} for kind, text, weight in reasons],
            "members": record.shares,
            "queue_id": record.queue_id,
            "client": client_of(record),
            "relay": record.client if record.client != client_of(record) else None,
            "helo": record.helo,
            "mail_from": record.mail_from,
            "login": record.login,
            "outgoing": record.outgoing,
            "message_id": record.message_id,
            "digest": record.digest.hex(),
            "authenticated": bool(record.delivery and record.delivery.authenticated),
            "checks": checks(record),
            "other_filter": other if other["verdict"] else None,
            "users": [
                {
                    "user": one.user,
                    "did": one.act,
                    "time": one.time.astimezone().isoformat(timespec="seconds"),
                }
                for one in done
            ],
        }
    )
    return described
