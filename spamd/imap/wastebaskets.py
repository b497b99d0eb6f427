"""Finds a wastebasket that has no flag and no known name, by what its user moves there from Junk. No I/O.

Good mail seldom lands in Junk, and spam seldom keeps its sender. So the mail of many senders, all moved from
Junk to one such folder within days, is being deleted and not rescued.
"""

from spamd.imap.outcome import Outcome
from spamd.imap.records import DAY, Rescue
from spamd.learning.policy import Event
from spamd.mail.features import correspondent

SENDERS = 5
_DAYS = 7


def notice(outcome: Outcome) -> None:
    """Put such a folder in doubt, and take back the rescues that led there."""
    summary = outcome.index.summary
    senders = {opinion.digest: correspondent(opinion.mail.sender) for opinion in outcome.opinions}
    guessed = {name for name, folder in summary.folders.items() if folder.is_guess}
    rescues = [one for one in summary.rescues if one.time > outcome.now - _DAYS * DAY] + [
        Rescue(copy.folder, record.digest, senders[record.digest], outcome.now)
        for record, event in outcome.events
        if event in (Event.RESCUED, Event.TAKEN_BACK) and record.digest in senders
        for copy in record.live
        if copy.folder in guessed
    ]
    for folder in {one.folder for one in rescues}:
        if len({one.sender for one in rescues if one.folder == folder}) >= SENDERS:
            summary.wastebaskets.append(folder)
    summary.wastebaskets = sorted(summary.folders.keys() & set(summary.wastebaskets))
    summary.rescues = [one for one in rescues if one.folder not in summary.wastebaskets]
    if deleted := {one.digest for one in rescues if one.folder in summary.wastebaskets}:
        outcome.opinions = [one for one in outcome.opinions if one.digest not in deleted]
        outcome.events = [one for one in outcome.events if one[0].digest not in deleted]
        for record in outcome.index.records.values():
            if record.digest in deleted:
                outcome.withdraw(record)
