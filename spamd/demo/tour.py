"""The short demo: teach sample mail, send mail through the milter, and correct a miss."""

import zlib
from collections.abc import Generator, Sequence
from typing import NamedTuple

from spamd.demo.site import Site, configure, invented, running, temporary_folder
from spamd.gateways.milter_client import deliver
from spamd.labels import Label, Source
from spamd.learning.trainer import current
from spamd.mail.headers import STATUS
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.model.evidence import evidence
from spamd.model.member import Evidence
from spamd.store.database import Database
from spamd.store.ledger import Ledger, Vote

_REASONS = 3

#: From, Subject and body.
Sample = Sequence[str]


class Delivered(NamedTuple):
    sender: str
    subject: str
    #: The X-Spam-Status that the milter gave it.
    status: str
    is_spam: bool
    reasons: list[Evidence]


def tour() -> Generator[str | Delivered, None, None]:
    """Each step as it is taken, and each message as it gets its verdict."""
    mail = invented("samples.toml")
    with temporary_folder() as folder, Database.open(configure(folder)) as database, running(folder) as site:
        yield f"Started the filter. Teaching it {len(mail['spam'])} spam and {len(mail['ham'])} ham."
        pairs = zip(mail["spam"], mail["ham"], strict=True)
        lessons = [lesson for pair in pairs for lesson in zip(Label, pair, strict=True)]
        _teach(site, database, lessons, Source.POSTMASTER)
        yield "\nThree new messages go through the milter:"
        for name in ("ham", "spam", "fraud"):
            yield _send(site, database, mail["new"][name])
        yield "\nThe last is a fraud. Its reader moves it to Junk, and then another copy arrives:"
        _teach(site, database, [(Label.SPAM, mail["new"]["fraud"])], Source.MOVE)
        yield _send(site, database, mail["new"]["copy"])
    yield "\nStopped the filter, and removed its files."


def _teach(site: Site, database: Database, lessons: Sequence[tuple[Label, Sample]], source: Source) -> None:
    """Return once the daemon scores with them."""
    ledger, raws = Ledger(database), [(label, _compose(*sample)) for label, sample in lessons]
    ledger.teach([Vote(digest(raw), parse(raw), label, source, "demo") for label, raw in raws])
    site.wait_until_learned(sum(ledger.counts().values()))


def _send(site: Site, database: Database, sample: Sample) -> Delivered:
    raw = _compose(*sample)
    status = deliver(site.milter, raw).headers[STATUS]
    is_spam = status.startswith("Yes")
    clues = evidence(current(database).scorer, parse(raw), database.settings.model.kind, _REASONS)
    clues.sort(key=lambda clue: -abs(clue.weight))
    return Delivered(
        sample[0], sample[1], status, is_spam, [one for one in clues if (one.weight > 0) == is_spam]
    )


def _compose(sender: str, subject: str, body: str) -> bytes:
    identifier = f"<{zlib.crc32(body.encode())}@{sender.partition('@')[2]}>"
    head = f"From: {sender}\nTo: office@example.org\nSubject: {subject}\nMessage-ID: {identifier}\n"
    return f"{head}\n{body}\n".encode()
