"""The labelled mail that experiments run on: an INDEX, mailboxes of spam and ham, or the ledger.

Copies of a message count once, so that none is both learned and tested.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import NamedTuple

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.labels import Label, Source
from spamd.mail import mailboxes
from spamd.mail.abridge import abridge
from spamd.mail.headers import split
from spamd.mail.identity import digest
from spamd.mail.parse import Mail
from spamd.model.readiness import MIN_LESSONS

#: Of each class. Half of it is the least that the daemon's model gives verdicts on.
MIN_MESSAGES = 2 * MIN_LESSONS
ADDRESS = re.compile(r"\w[\w.+-]{0,63}@[\w.-]{1,100}", re.ASCII)
#: An excerpt has no date, and SpamAssassin would count that against every message.
PLAIN = {
    "date": "Thu, 1 Jan 2015 12:00:00 +0000",
    "content-type": "text/plain; charset=utf-8",
    "content-transfer-encoding": "8bit",
}


class UnsuitableError(SpamdError):
    """The mail cannot answer an experiment's question."""


class Item(NamedTuple):
    label: Label
    digest: bytes
    raw: bytes
    #: Seconds since 1970, if known.
    arrived: float | None
    mailbox: str
    #: Already parsed, in the ledger.
    mail: Mail | None = None


def from_index(index: Path) -> Iterator[Item]:
    for label, _, path in mailboxes.read_index(index):
        yield _item(mailboxes.indexed_bytes(path), label)


def from_mailbox(path: str, label: Label, skip: Callable[[mailboxes.Skipped], None]) -> Iterator[Item]:
    for found in mailboxes.read(path, label):
        if isinstance(found, mailboxes.Skipped):
            skip(found)
        else:
            yield _item(found.raw, label)


def from_ledger(settings: Settings) -> Iterator[Item]:
    """Sent mail is left out: it never passes through the filter."""
    from spamd.store.database import Database  # SQLAlchemy is slow to import.
    from spamd.store.ledger import Ledger

    with Database.open(settings, create=False) as database:
        for lesson in Ledger(database).lessons():
            if lesson.source is not Source.SENT:
                mail, arrived = lesson.mail, lesson.arrived.timestamp()
                by_user = lesson.source is not Source.POSTMASTER
                mailbox = lesson.teacher if by_user else _address(mail.fields.get("to", ""))
                yield Item(lesson.label, lesson.digest, _compose(mail), arrived, mailbox, mail)


def collect(items: Iterable[Item], limit: int, seed: int) -> tuple[list[Item], int]:
    """The distinct messages in order, or a random sample of them, and how many there were."""
    seen, dice = set[bytes](), random.Random(seed)
    kept: list[tuple[int, Item]] = []
    for item in items:
        if item.digest in seen:
            continue
        seen.add(item.digest)
        if len(kept) < limit:
            kept.append((len(seen), item))
        elif (place := dice.randrange(len(seen))) < limit:
            kept[place] = len(seen), item
    corpus = [item for _, item in sorted(kept)]
    _check(Counter(item.label for item in corpus), "within --limit" if len(seen) > limit else "copies aside")
    return corpus, len(seen)


def _check(counts: Counter[Label], how: str) -> None:
    has = f"{counts[Label.SPAM]} spam and {counts[Label.HAM]} ham, {how}"
    if not counts:
        raise UnsuitableError("there is no mail to experiment on")
    if len(counts) == 1:
        raise UnsuitableError(f"this mail has only one class ({has}): an experiment needs both spam and ham")
    if min(counts.values()) < MIN_MESSAGES:
        raise UnsuitableError(f"this mail is too small to split ({has}): it needs {MIN_MESSAGES} of each")


def _item(raw: bytes, label: Label) -> Item:
    raw = abridge(raw)
    header = BytesHeaderParser().parsebytes(split(raw)[0])
    # The site's own server wrote the top Received line, whereas spam's Date is often false.
    dates = [*header.get_all("received", []), header.get("date", "")]
    recipients = " ".join(str(header.get(name, "")) for name in ("delivered-to", "x-original-to", "to"))
    return Item(label, digest(raw), raw, _first_time(dates), _address(recipients))


def _address(text: str) -> str:
    return found[0].lower() if (found := ADDRESS.search(text)) else ""


def _first_time(fields: Iterable[object]) -> float | None:
    for field in fields:
        with suppress(ValueError, OverflowError):
            when = parsedate_to_datetime(str(field).rpartition(";")[2])
            return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    return None


def _compose(mail: Mail) -> bytes:
    """An excerpt as a plain message, for the classifiers that read raw bytes."""
    header = [f"{name.title()}: {value}" for name, value in (mail.fields | PLAIN).items()]
    return "\n".join([*header, "", mail.text, *mail.links, ""]).encode(errors="replace")
