"""What a pass tells the history: where mail turned up, and what its user did with it. No I/O."""

from collections.abc import Iterable, Iterator

from spamd.imap.changes import Arrival
from spamd.imap.folders import Role
from spamd.imap.moves import Change
from spamd.imap.outcome import Outcome, moment
from spamd.imap.records import DAY
from spamd.imap.replies import Flag
from spamd.learning.policy import Event
from spamd.store.history.actions import Act, UserAction

_BY_ROLE = {Role.KEPT: Act.DELIVERED, Role.JUNK: Act.JUNKED}
_BY_FLAG = {Flag.READ: Act.READ, Flag.ANSWERED: Act.ANSWERED}
_BY_EVENT = {
    Event.REPORTED: Act.REPORTED,
    Event.FLAGGED_JUNK: Act.REPORTED,
    Event.RESCUED: Act.RESCUED,
    Event.TAKEN_BACK: Act.RESCUED,
    Event.FOUND_KEPT: Act.RESCUED,
    Event.FLAGGED_NOT_JUNK: Act.RESCUED,
}


def actions(outcome: Outcome, arrivals: Iterable[Arrival], changes: Iterable[Change]) -> Iterator[UserAction]:
    """Of mail that is older than the history, only reports and rescues are told: they are counted."""
    user, now = outcome.user, moment(outcome.now)
    oldest = outcome.now - outcome.settings.history.keep_days * DAY
    for record, role, _ in arrivals:
        if record.received >= oldest and role in _BY_ROLE:
            yield UserAction(record.digest, user, _BY_ROLE[role], moment(record.received))
    for _, record, _, _, flags_before in changes:
        if record.received >= oldest:
            new_flags = record.flags & ~(flags_before or 0)
            acts = [act for flag, act in _BY_FLAG.items() if new_flags & flag]
            acts += [Act.DELETED] * (flags_before is not None and not (record.live or record.lost))
            yield from (UserAction(record.digest, user, act, now) for act in acts)
    for record, event in outcome.events:
        if event in _BY_EVENT:
            yield from (UserAction(digest, user, _BY_EVENT[event], now) for digest in record.digests)
