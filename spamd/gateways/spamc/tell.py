"""spamc's TELL: a user's opinion of a message, or its withdrawal, stored before we reply."""

import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cached_property

from spamd.config import Settings
from spamd.filter.decision import Screen
from spamd.filter.envelope import Envelope
from spamd.filter.record import TEST_QUEUE_ID
from spamd.gateways.spamc.replies import RequestError
from spamd.labels import DecidedBy, Label, Source, Verdict
from spamd.learning import opinions
from spamd.learning.opinion import Opinion
from spamd.mail.headers import header
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.mail.saved import foreign_kind, looks_like_mail, unwrapped
from spamd.mail.unwrap import original
from spamd.store.database import Database
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.best_effort import BestEffortHistory

_MAX_USER = 254


class Teller:
    def __init__(self, settings: Callable[[], Settings], screen: Screen) -> None:
        self._settings, self._screen = settings, screen

    def tell(self, headers: Mapping[str, str], raw: bytes) -> str:
        """Return the header line that says what changed, if anything did. We report to nothing `remote`."""
        settings = self._settings()
        if not settings.spamc.allow_tell:
            raise RequestError("TELL is off: set `spamc.allow_tell = true`", os.EX_UNAVAILABLE)
        if "content-length" not in headers:
            raise RequestError("TELL needs a Content-length, or half a message might be learned")
        learn, forget = (_is_local(headers.get(name, "")) for name in ("set", "remove"))
        if learn and forget:
            raise RequestError("TELL cannot both set and remove")
        raw, name, label = original(_vetted(raw)), _user(headers), _label(headers) if learn else None
        self._database.settings = settings
        user = opinions.account_named(self._database, name)
        if forget and opinions.withdraw(self._database, user, digest(raw)):
            return "DidRemove: local\r\n"
        return "DidSet: local\r\n" if label and self._consider(user, raw, label) else ""

    def _consider(self, user: str, raw: bytes, label: Label) -> bool:
        opinion = Opinion(digest(raw), parse(raw), label, Source.TELL, self._score(raw, label), header(raw))
        records = self._history.records([opinion.digest])
        is_news = opinions.consider(self._database, user, [opinion], records=records)
        act = Act.REPORTED if label is Label.SPAM else Act.RESCUED
        self._history.note([UserAction(opinion.digest, user, act, datetime.now(UTC))])
        return is_news

    def _score(self, raw: bytes, label: Label) -> float | None:
        """Where the model gave no verdict, it backs nothing."""
        decision = self._screen(raw, Envelope(queue_id=TEST_QUEUE_ID), None)  # Not counted or recorded.
        if decision.verdict is Verdict.UNTRAINED:
            return None
        by_model = decision.decided_by in (DecidedBy.SCORE, DecidedBy.CORRECTION, DecidedBy.SENDER_CHECKS)
        return decision.score if by_model else float(label is Label.HAM)

    @cached_property
    def _database(self) -> Database:
        """Never makes the database: an empty one in place of one that is away would cost the model."""
        return Database(self._settings())

    @cached_property
    def _history(self) -> BestEffortHistory:
        return BestEffortHistory(self._settings())


def _is_local(targets: str) -> bool:
    return "local" in (target.strip() for target in targets.lower().split(","))


def _vetted(raw: bytes) -> bytes:
    raw = unwrapped(raw)
    if not looks_like_mail(raw):
        raise RequestError(f"not learned: this is {foreign_kind(raw) or 'not mail'}", os.EX_DATAERR)
    return raw


def _user(headers: Mapping[str, str]) -> str:
    user = headers.get("user") or "spamc"
    if len(user) > _MAX_USER or not user.isprintable():
        raise RequestError(f"User must be printable, and at most {_MAX_USER} characters")
    return user


def _label(headers: Mapping[str, str]) -> Label:
    try:
        return Label(headers.get("message-class", "").lower())
    except ValueError:
        raise RequestError("Message-class must be spam or ham") from None
