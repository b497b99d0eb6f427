"""What teachers say about a message, and which of them wins. No I/O."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from spamd.labels import Label, Source
from spamd.mail.parse import Mail

#: The teacher of what `spamd learn` teaches.
POSTMASTER = "postmaster"
RANKS = {Source.POSTMASTER: 3, Source.MOVE: 2, Source.TELL: 2, Source.SAMPLE: 1, Source.SENT: 1}
OPPOSITE = {Label.SPAM: Label.HAM, Label.HAM: Label.SPAM}


@dataclass(frozen=True, slots=True)
class Vote:
    digest: bytes
    mail: Mail
    label: Label
    source: Source
    teacher: str
    arrived: datetime | None = None


class StoredVote(NamedTuple):
    """A vote as the ledger keeps it."""

    digest: bytes
    teacher: str
    label: Label
    source: Source
    taught: datetime


class Outcome(StrEnum):
    LEARNED = "learned"
    KNOWN = "already known"
    RELABELLED = "relabelled"
    OUTVOTED = "outvoted"
    FORGOTTEN = "forgotten before"
    GTUBE = "holds the GTUBE test string"


def replaces(vote: Vote, earlier: StoredVote) -> bool:
    """A teacher's new vote replaces their old one, unless it repeats it or ranks below it."""
    repeats = (vote.label, vote.source) == (earlier.label, earlier.source)
    return not repeats and RANKS[vote.source] >= RANKS[earlier.source]


def winner(votes: Collection[StoredVote]) -> StoredVote | None:
    """The highest rank wins, then the label with most votes of that rank, then ham, then the first."""
    count = Counter((RANKS[stored.source], stored.label) for stored in votes)
    return min(
        votes,
        key=lambda stored: (
            -RANKS[stored.source],
            -count[RANKS[stored.source], stored.label],
            stored.label is not Label.HAM,
            stored.taught,
            stored.teacher,
        ),
        default=None,
    )
