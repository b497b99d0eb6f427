"""Holds for review what only looks like moves, and moves that a restore was meant to undo. No I/O."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from spamd.labels import Label
from spamd.learning.backing import MASS_MOVE, SURE, SURPRISES
from spamd.learning.opinion import ODDITIES, Hint, Opinion
from spamd.store.opinions import Reason, State, StoredOpinion

#: For this long after `spamd restore`, an account's first moves may be those that it was meant to undo.
AFTER_RESTORE = timedelta(days=7)


def hold_oddities(new: Mapping[StoredOpinion, Opinion], own: Iterable[StoredOpinion]) -> None:
    """A rule goes on filing for ever, so the postmaster is asked about each sender only once."""
    known_rules = {one.sender for one in own if (one.state, one.reason) == (State.DROPPED, Reason.USER_RULE)}
    for one, opinion in new.items():
        if opinion.hint in ODDITIES:
            one.hold(ODDITIES[opinion.hint])
            if one.reason is Reason.USER_RULE and one.sender in known_rules:
                one.state = State.DROPPED


def hold_repeats(
    new: Mapping[StoredOpinion, Opinion], own: Iterable[StoredOpinion], restored: datetime, now: datetime
) -> None:
    if now > restored + AFTER_RESTORE or any(one.made > restored + timedelta(seconds=1) for one in own):
        return
    old = [
        one
        for one, opinion in new.items()
        if one.weight and opinion.hint is not Hint.FIRST_SIGHT and one.arrived and one.arrived <= restored
    ]
    for label in Label:
        if _are_suspect(again := [one for one in old if one.label is label]):
            for one in again:
                one.hold(Reason.BACKUP_RESTORE)


def _are_suspect(moves: Collection[StoredOpinion]) -> bool:
    """Their number counts too, since the model that scored them may be the one that they spoiled."""
    return len(moves) >= MASS_MOVE or sum(one.surprise for one in moves) > SURPRISES[SURE]
