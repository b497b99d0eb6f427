"""From where a delivery stood and where it is now, to what the user did. No I/O.

Copies flagged \\Deleted count as gone. Mail that is seen nowhere keeps its placement, and mail that is seen
on both sides remembers which came first, so a move that is seen half-way ends as if it were seen whole.
"""

from collections.abc import Set
from enum import Enum, auto
from typing import NamedTuple

from spamd.imap.folders import HAM_SIDE, SPAM_SIDE, Role
from spamd.imap.records import Placement, Record
from spamd.imap.replies import Flag
from spamd.labels import Label, Verdict
from spamd.learning.policy import Event


class Seen(Enum):
    NOWHERE = auto()
    IN_JUNK = auto()
    KEPT = auto()
    #: Kept, in a folder that did not hold it at the last pass.
    NEWLY_KEPT = auto()
    ON_BOTH_SIDES = auto()


class Presence(NamedTuple):
    """The roles of the folders that hold a delivery."""

    live: Set[Role]
    #: Those among `live` that did not hold it at the last pass.
    fresh: Set[Role] = frozenset()
    #: Those that hold it flagged \Deleted.
    deleted: Set[Role] = frozenset()
    #: The server got it after the last pass.
    recent: bool = True
    #: It has a new UID in Junk, and did not come from another junk folder.
    put_back: bool = False


class Change(NamedTuple):
    """A delivery whose copies or flags have changed since the last pass."""

    key: bytes
    record: Record
    presence: Presence
    #: It can be the user's doing.
    by_user: bool = True
    #: The flags of its live copies at the last pass. None if it had no such copy.
    flags_before: int | None = None


class Signs(NamedTuple):
    """What a pass saw of the account as a whole."""

    #: Folders were replaced, or mail came back in them.
    restored: bool = False
    #: Messages that came and went between two passes, going by the UIDs that were used up.
    through_inbox: int = 0
    through_junk: int = 0


KEYWORDS = int(Flag.JUNK | Flag.NOT_JUNK)
_KEPT, _JUNKED = Placement.KEPT, Placement.JUNKED

# What is not listed changes nothing.
_TABLE: dict[Placement, dict[Seen, tuple[Placement, Event | None]]] = {
    Placement.UNSEEN: {
        Seen.IN_JUNK: (_JUNKED, Event.FOUND_IN_JUNK),
        Seen.KEPT: (_KEPT, Event.FOUND_KEPT),
        Seen.NEWLY_KEPT: (_KEPT, Event.FOUND_KEPT),
        Seen.ON_BOTH_SIDES: (Placement.TWICE, None),
    },
    Placement.KEPT: {
        Seen.IN_JUNK: (_JUNKED, Event.REPORTED),
        Seen.ON_BOTH_SIDES: (Placement.COPIED_IN, Event.REPORTED),
    },
    Placement.JUNKED: {
        Seen.KEPT: (_KEPT, Event.RESCUED),
        Seen.NEWLY_KEPT: (_KEPT, Event.RESCUED),
        Seen.ON_BOTH_SIDES: (Placement.COPIED_OUT, None),
    },
    Placement.COPIED_IN: {
        Seen.IN_JUNK: (_JUNKED, None),
        Seen.KEPT: (_KEPT, None),  # Junk was emptied, and the original is where it always was.
        Seen.NEWLY_KEPT: (_KEPT, Event.RESCUED),
        Seen.NOWHERE: (_JUNKED, None),
    },
    Placement.COPIED_OUT: {
        Seen.IN_JUNK: (_JUNKED, None),
        Seen.KEPT: (_KEPT, Event.RESCUED),
        Seen.NEWLY_KEPT: (_KEPT, Event.RESCUED),
    },
    Placement.TWICE: {
        Seen.IN_JUNK: (_JUNKED, Event.REPORTED),
        Seen.KEPT: (_KEPT, Event.FOUND_KEPT),
        Seen.NEWLY_KEPT: (_KEPT, Event.FOUND_KEPT),
    },
    # To clear out a shared report folder is no verdict on the mail.
    Placement.SUBMITTED: {},
}


def step(record: Record, presence: Presence) -> tuple[Placement, Event | None]:
    """Return the delivery's new placement, and what happened to it."""
    before = record.placement if record.placement is not Placement.UNSEEN else _origin(presence)
    placement, event = _TABLE[before].get(_seen(presence), (before, None))
    if presence.put_back and before is placement is _JUNKED:
        event = Event.REPORTED
    marked = record.verdict is Verdict.SPAM
    if Role.SPAM_REPORTS in presence.fresh:
        return placement, Event.REPORTED
    if Role.HAM_REPORTS in presence.fresh or event is Event.RESCUED:
        return placement, Event.TAKEN_BACK if record.vote is Label.SPAM else Event.RESCUED
    if event in (Event.REPORTED, Event.FOUND_IN_JUNK) and marked and record.vote is not Label.HAM:
        return placement, Event.FILED
    # Old marked mail may be from before there was a rule to file it.
    if event is Event.FOUND_KEPT and not (marked and presence.recent):
        return placement, None
    return placement, event


def keyword_event(record: Record, placement: Placement) -> Event | None:
    """Return what a new keyword says. Thunderbird puts one on all mail, so only a correction counts."""
    new, marked = record.flags & KEYWORDS & ~record.keywords, record.verdict is Verdict.SPAM
    taken_for_spam = record.vote is Label.SPAM if record.vote else marked or placement is _JUNKED
    if new == Flag.JUNK and not taken_for_spam:
        return Event.FLAGGED_JUNK
    # On unread mail in the Inbox it is the mail program's own guess.
    if new == Flag.NOT_JUNK and taken_for_spam and (placement is _JUNKED or record.flags & Flag.READ):
        return Event.FLAGGED_NOT_JUNK
    return None


def _origin(presence: Presence) -> Placement:
    """A copy that awaits expunging shows where mail that we never saw has come from."""
    if presence.deleted & HAM_SIDE:
        return _KEPT
    if Role.JUNK in presence.deleted:
        return _JUNKED
    return Placement.SUBMITTED if presence.live == {Role.SPAM_REPORTS} else Placement.UNSEEN


def _seen(presence: Presence) -> Seen:
    if presence.live & SPAM_SIDE:
        return Seen.ON_BOTH_SIDES if presence.live & HAM_SIDE else Seen.IN_JUNK
    if presence.live & HAM_SIDE:
        return Seen.NEWLY_KEPT if presence.fresh & HAM_SIDE else Seen.KEPT
    return Seen.NOWHERE
