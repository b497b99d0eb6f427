"""Learns from mail as it passes: who brings good mail, whom the site writes to, and proven spam.

`note` only collects, within bounds. `run` writes. While the database fails, what was collected waits.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

import prometheus_client
import structlog

from spamd import metrics
from spamd.config import Settings
from spamd.labels import DecidedBy, Label, Source, Verdict
from spamd.mail import domains
from spamd.mail.features import correspondent
from spamd.mail.parse import Mail
from spamd.model.sender_checks import FAILURES
from spamd.senders import identities
from spamd.store import correspondents, outgoing, selection, sightings
from spamd.store.clock import trusted_now
from spamd.store.database import Database, StoreError
from spamd.store.history.record import Record
from spamd.store.ledger import Ledger
from spamd.store.outgoing import Volume
from spamd.store.sightings import Kind, Sighting
from spamd.store.vote_batch import batches
from spamd.store.votes import Vote

#: The teacher of the samples.
TEACHER = "sender-checks"
#: Samples in a day, and those of them from one network: enough for a first model, and too few to bend one.
DAILY_SAMPLES, NETWORK_SAMPLES = 100, 25
#: Mail to more people is an announcement, and says little about each of them.
MAX_CORRESPONDENTS_A_MESSAGE = 50
#: What stands for the login of mail from the site's own programs.
LOCAL = "(local)"

_MAX_WAITING = 100_000
_WRITE_SECONDS = 0.5
_EXPIRY_SECONDS = 3600

OUTGOING = prometheus_client.Counter("spamd_outgoing", "The site's own messages, by verdict.", ["verdict"])


@dataclass
class _Notes:
    seen: set[Sighting] = field(default_factory=set)
    correspondents: set[int] = field(default_factory=set)
    volumes: dict[str, Volume] = field(default_factory=dict)
    samples: list[Vote] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.seen or self.volumes or self.samples)


class TrafficObserver:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings, self._lock, self._notes = settings, threading.Lock(), _Notes()
        self._day = datetime.now(UTC).date()
        self._seen_today: set[Sighting] = set()
        self._sampled_today = Counter[str]()
        self._abusers: set[str] = set()

    def note(self, record: Record, sample: Mail | None = None) -> None:
        if not (record.outgoing or record.delivery or sample):
            return
        with self._lock:
            if record.time.date() > self._day or len(self._seen_today) > _MAX_WAITING:
                self._seen_today = set()
            if record.time.date() > self._day:
                self._day, self._sampled_today = record.time.date(), Counter()
            if record.outgoing:
                self._count(record)
            if sample:
                self._sample(record, sample)
            if len(self._notes.seen) < _MAX_WAITING:
                seen = set(self._sent(record) if record.outgoing else _received(record)) - self._seen_today
                self._notes.seen |= seen
                self._seen_today |= seen

    def run(self, stop: threading.Event) -> None:
        database, notes, expire_at = Database(self._settings()), _Notes(), -math.inf
        while True:
            stopping = stop.wait(_WRITE_SECONDS)
            database.settings, now = self._settings(), datetime.now(UTC)
            try:
                notes = notes or self._take()
                if notes:
                    self._write(database, notes, now)
                    notes = _Notes()
                if time.monotonic() > expire_at:
                    trusted = trusted_now(database)
                    sightings.expire(database, trusted.date())
                    outgoing.expire(database, trusted)
                    expire_at = time.monotonic() + _EXPIRY_SECONDS
            except StoreError:
                pass  # The trainer reports it.
            except Exception as error:  # noqa: BLE001 - the edge: the next notes may be sound.
                metrics.failed("traffic", error)
                notes = _Notes()
            if stopping:
                return

    def _take(self) -> _Notes:
        with self._lock:
            notes, self._notes = self._notes, _Notes()
        return notes

    def _count(self, record: Record) -> None:
        OUTGOING.labels(record.verdict).inc()
        messages, recipients, spam = self._notes.volumes.get(login := record.login or LOCAL, Volume())
        self._notes.volumes[login] = Volume(
            messages + 1, recipients + len(record.recipients), spam + (record.verdict is Verdict.SPAM)
        )

    def _sample(self, record: Record, mail: Mail) -> None:
        origin, sampled = (
            identities.network((mail.delivery and mail.delivery.client) or ""),
            self._sampled_today,
        )
        if sampled[origin] < NETWORK_SAMPLES and sampled.total() < DAILY_SAMPLES:
            sampled[origin] += 1
            self._notes.samples.append(
                Vote(record.digest, mail, Label.SPAM, Source.SAMPLE, TEACHER, record.time)
            )

    def _sent(self, record: Record) -> Iterator[Sighting]:
        """A hijacked account's mail, and an automatic answer to a spammer, vouch for nobody."""
        if record.verdict is Verdict.SPAM or record.login in self._abusers:
            return
        site = set(map(domains.registered, self._settings().site.domains))
        if site and not record.login and domains.of_address(record.sender) not in site:
            return  # Sieve's forwards and fetchmail hand strangers' mail to the `sendmail` command.
        if record.message_id:
            yield Sighting(correspondent(record.message_id), Kind.SENT)
        if record.automatic or not record.mail_from or len(record.recipients) > MAX_CORRESPONDENTS_A_MESSAGE:
            return
        own = {*site, domains.of_address(record.mail_from), ""}
        for address in record.recipients:
            if domains.of_address(address) not in own:
                self._notes.correspondents.add(correspondent(address))
                yield _sighting(identities.of_address(address), Kind.RECIPIENT)

    def _write(self, database: Database, notes: _Notes, now: datetime) -> None:
        with database.write():
            sightings.add(database, notes.seen, now.date())
            for some in batches(list(notes.correspondents)):
                correspondents.add(database, some, now)
            outgoing.add(database, notes.volumes, now)
            if notes.samples:  # Counted in the ledger too, for a restart and for other hosts.
                today = selection.Selection(user=TEACHER, since=now.replace(hour=0, minute=0, second=0))
                room = DAILY_SAMPLES - len(selection.chosen(Ledger(database), today))
                Ledger(database).teach(notes.samples[: max(room, 0)])
            abusers = outgoing.abusers(database, now) if notes.volumes else None
        if abusers is not None:
            for login in abusers.keys() - self._abusers:
                structlog.get_logger().warning("login looks hijacked", login=login, sign=abusers[login])
            self._abusers = set(abusers)


def _received(record: Record) -> Iterator[Sighting]:
    """Only mail that the model itself takes for good counts, or before it is trained, authenticated mail."""
    delivery = record.delivery
    if not delivery or record.decided_by is not DecidedBy.SCORE:
        return
    if record.verdict is Verdict.HAM or (record.verdict is Verdict.UNTRAINED and delivery.authenticated):
        # Authenticated mail has a route only where it failed SPF.
        was_forwarded = delivery.authenticated or not FAILURES.isdisjoint(delivery.checks)
        for identity in delivery.identities:
            if network := identities.network_of_route(identity):
                yield Sighting(correspondent(identity), Kind.ROUTE, network if was_forwarded else "")
            else:
                yield _sighting(identity, Kind.SENDER)


def _sighting(identity: str, kind: Kind) -> Sighting:
    return Sighting(correspondent(identity), kind, identity if identities.is_domain(identity) else "")
