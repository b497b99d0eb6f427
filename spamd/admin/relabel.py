"""Gives messages the postmaster's label, in a way that can be undone."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from spamd.labels import Label, Source
from spamd.mail.parse import Mail
from spamd.store import lesson_search, selection
from spamd.store.ledger import Ledger, Outcome, Vote
from spamd.store.selection import Selection
from spamd.store.votes import OPPOSITE, POSTMASTER, StoredVote


class Taught(NamedTuple):
    label: Label
    outcomes: Counter[Outcome]
    #: What the postmaster had said of each message before, if anything.
    before: dict[bytes, Label | None]


def teach(ledger: Ledger, mail: Mapping[bytes, Mail], label: Label) -> Taught:
    votes = [Vote(digest, one, label, Source.POSTMASTER, POSTMASTER) for digest, one in mail.items()]
    with ledger.database.write():
        said = {vote.digest: vote.label for vote in _own_votes(ledger, frozenset(mail))}
        return Taught(label, Counter(ledger.teach(votes)), {digest: said.get(digest) for digest in mail})


def relabel(ledger: Ledger, chosen: Selection, label: Label) -> Taught:
    return teach(ledger, {one.digest: one.mail for one in lesson_search.newest(ledger, chosen)}, label)


def undo(ledger: Ledger, taught: Taught) -> int:
    """Put back what the postmaster said before, unless it has changed again. Return for how many."""
    with ledger.database.write():
        votes = _own_votes(ledger, frozenset(taught.before))
        standing = [one for one in votes if one.label is taught.label is not taught.before[one.digest]]
        selection.forget(ledger, [one for one in standing if not taught.before[one.digest]])
        relabel(
            ledger,
            Selection(frozenset(one.digest for one in standing if taught.before[one.digest])),
            OPPOSITE[taught.label],
        )
    return len(standing)


def _own_votes(ledger: Ledger, digests: frozenset[bytes]) -> list[StoredVote]:
    return selection.chosen(ledger, Selection(digests, user=POSTMASTER))
