"""Teaches the postmaster's own lessons from saved mail, and says what became of each message."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain, islice, repeat, zip_longest

from spamd.labels import Label, Source
from spamd.learning.deliveries import with_delivery
from spamd.learning.priority import yielding_cpu
from spamd.mail import mailboxes
from spamd.mail.identity import digest
from spamd.mail.mailboxes import Message, Skipped
from spamd.mail.parse import parse
from spamd.mail.unwrap import originals
from spamd.store.errors import StoreError
from spamd.store.history.database import History
from spamd.store.history.search import by_digests
from spamd.store.ledger import Ledger, Outcome, Vote
from spamd.store.vote_batch import BATCH
from spamd.store.votes import POSTMASTER

NAMES_KEPT = 10

Labelled = tuple[Label, Message | Skipped]


class Report:
    def __init__(self) -> None:
        self.outcomes = Counter[Outcome]()
        self.skipped = Counter[str]()
        self.names: dict[str, list[str]] = defaultdict(list)

    def note(self, name: str, outcome: Outcome) -> None:
        self.outcomes[outcome] += 1
        if outcome not in (Outcome.LEARNED, Outcome.KNOWN, Outcome.RELABELLED):
            self.skip(name, outcome)

    def skip(self, name: str, reason: str) -> None:
        self.skipped[reason] += 1
        if self.skipped[reason] <= NAMES_KEPT:
            self.names[reason].append(name)

    def all_skipped(self) -> bool:
        return bool(self.skipped) and not self.outcomes


def saved_mail(spam: Sequence[str], ham: Sequence[str], index: str | None) -> Iterator[Labelled]:
    return chain(_indexed(index), _in_turn(_read(spam, Label.SPAM), _read(ham, Label.HAM)))


def teach(ledger: Ledger, mail: Iterable[Labelled], report: Report) -> None:
    votes = _votes(mail, report)
    with ExitStack() as stack:
        history = None
        with suppress(StoreError):  # A lesson never depends on it.
            history = stack.enter_context(History.open(ledger.database.settings, create=False))
        while batch := list(islice(votes, BATCH)):
            names, cast = zip(*batch, strict=True)
            for name, outcome in zip(names, ledger.teach(_delivered(cast, history)), strict=True):
                report.note(name, outcome)


def _delivered(votes: Sequence[Vote], history: History | None) -> Sequence[Vote]:
    """With what the sender checks found, for the mail that the history saw arrive."""
    try:
        records = by_digests(history, [vote.digest for vote in votes]) if history else {}
    except StoreError:
        return votes
    return [
        replace(vote, mail=with_delivery(vote.mail, records[vote.digest])) if vote.digest in records else vote
        for vote in votes
    ]


def _indexed(index: str | None) -> Iterator[Labelled]:
    entries = mailboxes.read_index(index) if index else []
    return ((label, mailboxes.read_one(path, label)) for label, _, path in entries)


def _read(paths: Sequence[str], label: Label) -> Iterator[Labelled]:
    # A list, so that a mistyped path is found before anything is taught.
    return zip(repeat(label), chain.from_iterable([mailboxes.read(path, label) for path in paths]))


def _in_turn(*streams: Iterator[Labelled]) -> Iterator[Labelled]:
    """The model learns as it goes, and learns better from a mixture than from one class after the other."""
    return filter(None, chain.from_iterable(zip_longest(*streams)))


def _votes(mail: Iterable[Labelled], report: Report) -> Iterator[tuple[str, Vote]]:
    hams = set()
    for label, message in yielding_cpu(mail):
        if isinstance(message, Skipped):
            report.skip(*message)
            continue
        for raw in originals(message.raw, forwards=label is Label.SPAM):
            identity = digest(raw)
            if label is Label.HAM:
                hams.add(identity)
            elif identity in hams:
                report.skip(message.name, "given as ham too, and ham wins ties")
                continue
            yield message.name, Vote(identity, parse(raw), label, Source.POSTMASTER, POSTMASTER)
