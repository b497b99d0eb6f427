"""spamc's TELL: a user's vote on a message, or its withdrawal, written to the ledger before we reply."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property

from spamd.config import Settings
from spamd.gateways.spamc.replies import RequestError
from spamd.labels import Label, Source
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.mail.saved import foreign_kind, looks_like_mail, unwrapped
from spamd.mail.unwrap import original
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Outcome, Vote

_MAX_USER = 254


class Teller:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings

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
        raw, user = original(_vetted(raw)), _user(headers)
        if forget and self._ledger.withdraw(digest(raw), user):
            return "DidRemove: local\r\n"
        if learn:
            vote = Vote(digest(raw), parse(raw), _label(headers), Source.TELL, user)
            (outcome,) = self._ledger.teach([vote])
            if outcome in (Outcome.LEARNED, Outcome.RELABELLED):
                return "DidSet: local\r\n"
        return ""

    @cached_property
    def _ledger(self) -> Ledger:
        """Never makes the database: an empty one in place of one that is away would cost the model."""
        return Ledger(Database(self._settings()))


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
