"""Turns the changes that a scan saw into an account's opinions, within its daily limit.

What looks like a move and may be none gets a hint that holds it for review: a restore from a backup, the
user's own rule, or marked mail that no rule files in Junk.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from spamd.imap import moves
from spamd.imap.folders import Role
from spamd.imap.moves import KEYWORDS, Change, Signs
from spamd.imap.outcome import HELD, Outcome, label_of
from spamd.imap.parser import Parsed
from spamd.imap.records import Basis, Placement, Record, Summary
from spamd.imap.replies import Flag
from spamd.labels import Label
from spamd.learning import policy
from spamd.learning.opinion import Hint
from spamd.learning.policy import Allow, Event, Teach
from spamd.mail.features import correspondent
from spamd.mail.headers import value

#: Spam seldom keeps its sender. So many from one, all straight into Junk, are a rule's work.
_RULE_SIZE = 3
_SENDERS_COUNTED = 500
#: More rescues than this, at the moment of a restore, are taken for part of it.
_RESCUES_BY_CHANCE = 3
_TOWARDS_HAM = (Event.RESCUED, Event.TAKEN_BACK, Event.FOUND_KEPT)
_BY_KEYWORD = (Event.FLAGGED_JUNK, Event.FLAGGED_NOT_JUNK)
_SIDES = {Placement.JUNKED: Label.SPAM, Placement.COPIED_IN: Label.SPAM, Placement.KEPT: Label.HAM}


@dataclass
class _Step:
    change: Change
    placement: Placement
    event: Event | None
    hint: Hint | None = None


def follow(
    outcome: Outcome,
    changes: Iterable[Change],
    signs: Signs = Signs(),  # noqa: B008 - it is immutable.
    own_moves: Mapping[bytes, set[Label]] = {},
) -> dict[bytes, Label]:
    """`own_moves` are the sides to which a recall is taking deliveries. Return those that have got there."""
    steps, arrived = [], {}
    for change in changes:
        step = _step(change, signs)
        if (side := _SIDES.get(step.placement)) and side in own_moves.get(change.key, ()):
            step.event = None
            if step.placement is not Placement.COPIED_IN:
                arrived[change.key] = side
        steps.append(step)
    _explain_unseen_moves(steps, signs, outcome.index.summary)
    _hold_restore(steps, signs)
    _respond(outcome, steps)
    return arrived


def _filed_by_rule(summary: Summary, found: Sequence[Parsed]) -> set[bytes]:
    """Count mail that arrived straight in Junk. Return the digests of that from lists and regular senders."""
    counts, keys = summary.found_in_junk, [correspondent(one.mail.sender) for one in found]
    for key in keys:
        counts[key] = counts.pop(key, 0) + 1
    summary.found_in_junk = dict(list(counts.items())[-_SENDERS_COUNTED:])
    return {
        one.digest
        for one, key in zip(found, keys, strict=True)
        if not one.marked_by_other and (counts[key] >= _RULE_SIZE or value(one.header, "list-id"))
    }


def _step(change: Change, signs: Signs) -> _Step:
    record = change.record
    placement, event = moves.step(record, change.presence)
    if (signs.restored or record.lost) and placement is Placement.COPIED_OUT is not record.placement:
        placement = Placement.COPIED_IN  # So that to empty Junk later is no rescue.
    if not change.by_user:
        return _Step(change, placement, None)
    arrived_marked = record.placement is Placement.UNSEEN and event in (Event.FILED, Event.FOUND_KEPT)
    if (not event or arrived_marked) and (flagged := moves.keyword_event(record, placement)):
        return _Step(change, placement, flagged, Hint.AUTOMATIC)
    return _Step(change, placement, event)


def _explain_unseen_moves(steps: list[_Step], signs: Signs, summary: Summary) -> None:
    """Mail that was moved before any pass saw it has used up a UID in the folder that it came from."""
    recent = [step for step in steps if step.change.presence.recent]
    in_junk = [step for step in recent if step.event is Event.FOUND_IN_JUNK]
    new = (step for step in recent if step.change.record.placement is Placement.UNSEEN)
    filed_elsewhere = any(
        step.placement is Placement.KEPT and _is_outside_inbox(step.change.record) for step in new
    )
    if len(in_junk) == signs.through_inbox and not filed_elsewhere:
        for step in in_junk:
            step.event = Event.REPORTED
    kept = [step for step in recent if step.event is Event.FOUND_KEPT]
    if any(step.event is Event.FILED and not step.change.record.placement for step in recent):
        summary.unfiled = 0
    if len(kept) > signs.through_junk:
        may_see_junk = summary.uses_imap or any(one.role is Role.JUNK for one in summary.folders.values())
        for step in kept:
            # The user's own rule runs before the site's, and a POP3 user's spam stays in the Inbox.
            if _is_outside_inbox(step.change.record) or not may_see_junk:
                step.event = None
            else:
                step.hint = Hint.NOT_FILED
        summary.unfiled += max(sum(bool(step.event) for step in kept) - signs.through_junk, 0)


def _hold_restore(steps: list[_Step], signs: Signs) -> None:
    """A backup undoes what the user has done since it was made."""
    many_rescues = sum(step.event in _TOWARDS_HAM for step in steps) > _RESCUES_BY_CHANCE
    for step in steps:
        record = step.change.record
        if signs.restored or record.lost:
            undone = record.vote is (Label.SPAM if step.event in _TOWARDS_HAM else Label.HAM)
            if step.event and (undone or (many_rescues and step.event in _TOWARDS_HAM)):
                step.hint = Hint.RESTORE


def _respond(outcome: Outcome, steps: list[_Step]) -> None:
    feedback, due = outcome.settings.feedback, []
    for step in steps:
        record = step.change.record
        if step.event and step.hint not in HELD:
            outcome.events.append((record, step.event))
        if step.hint not in HELD and _takes_back(step):
            outcome.withdraw(record)
        if step.event and (response := policy.respond(feedback, step.event)):
            due.append((step, policy.HAM_SAMPLE if step.hint is Hint.NOT_FILED else response))
        else:
            _settle(step)
    # When the limit is near: corrections before news, moves before samples, new before old.
    due.sort(
        key=lambda one: (not (r := one[0].change.record).vote, one[1] == policy.SPAM_SAMPLE, -r.received)
    )
    fetched = [(*one, messages) for one in due if (messages := _fetch_within_limit(outcome, *one))]
    found = [messages[0] for step, _, messages in fetched if step.event is Event.FOUND_IN_JUNK]
    by_rule = _filed_by_rule(outcome.index.summary, found)
    for step, response, messages in fetched:
        if step.event is Event.FOUND_IN_JUNK and messages[0].marked_by_other:
            step.hint = step.hint or Hint.AUTOMATIC
        elif step.event is Event.FOUND_IN_JUNK and messages[0].digest in by_rule:
            step.hint = Hint.USER_RULE
        outcome.add(step.change.record, messages, response, step.hint)
        _settle(step)


def _takes_back(step: _Step) -> bool:
    """Say whether the user has undone an opinion in a way that gives no new one in its place."""
    record = step.change.record
    if step.event in _BY_KEYWORD:
        return record.basis is Basis.SAMPLE
    if step.event is Event.FILED:
        return record.basis in (Basis.MOVE, Basis.KEYWORD) and not record.vote
    keyword = Flag.JUNK if record.vote is Label.SPAM else Flag.NOT_JUNK
    removed = bool(record.live and record.keywords & ~record.flags & keyword)
    return record.basis is Basis.KEYWORD and removed and not step.event and not step.change.presence.fresh


def _fetch_within_limit(outcome: Outcome, step: _Step, response: Teach | Allow) -> list[Parsed]:
    """Mail that cannot be fetched keeps its placement, so that a later pass finds the same move."""
    record, label, limit = step.change.record, label_of(response), outcome.settings.feedback.daily_limit
    allowance = "held" if step.hint in HELD else label.value
    if response == policy.SPAM_SAMPLE or step.hint is Hint.AUTOMATIC:
        limit = (limit + 1) // 2  # What a program does must leave room for the user's own reports.
    if outcome.used(allowance) < limit:
        messages = outcome.messages(record)
        outcome.use(allowance, len(messages))
        return messages
    if step.hint not in HELD:
        outcome.held_back += 1
        if record.vote not in (None, label):
            outcome.withdraw(record)
    _settle(step)
    return []


def _settle(step: _Step) -> None:
    _, record, presence, by_user, flags_before = step.change
    if by_user and record.placement is step.placement is Placement.KEPT:
        filed = Role.KEPT in presence.fresh and flags_before is not None
        record.filed = _is_outside_inbox(record) and (record.filed or filed)
        if (filed and record.filed) or record.flags & Flag.VALUED & ~(flags_before or 0):
            record.no_sample = bool(record.basis or record.vote)  # It may have been passed over before.
    record.placement = step.placement
    record.no_sample |= step.placement is not Placement.KEPT
    if record.live:
        record.keywords, record.lost = record.flags & KEYWORDS, False


def _is_outside_inbox(record: Record) -> bool:
    return any(copy.folder.upper() != "INBOX" for copy in record.live)
