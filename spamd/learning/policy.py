"""What users' handling of their mail teaches: the feedback table, and the rule for sampling kept mail.

Both are pure. The IMAP watcher and `evaluate feedback` decide with nothing else.
"""

from enum import Enum, auto
from typing import NamedTuple

from spamd.config.feedback import Feedback, Policy
from spamd.labels import Label, Source, Verdict


class Event(Enum):
    #: Mail that we did not mark spam was moved to Junk, or any mail to a folder for spam reports.
    REPORTED = auto()
    #: Mail that we did not mark spam is in Junk, and was never seen outside it.
    FOUND_IN_JUNK = auto()
    #: Mail that we marked spam is filed in Junk.
    FILED = auto()
    #: Mail left Junk for a kept folder, or was put in a folder for ham reports.
    RESCUED = auto()
    #: Mail that this account taught as spam left Junk for a kept folder.
    TAKEN_BACK = auto()
    #: Mail that we marked spam is in a kept folder, and was never seen in Junk.
    FOUND_KEPT = auto()
    #: Kept mail got a junk keyword.
    FLAGGED_JUNK = auto()
    #: Mail that counts as spam got a not-junk keyword.
    FLAGGED_NOT_JUNK = auto()


class Teach(NamedTuple):
    label: Label
    source: Source


class Allow(Enum):
    """The mail is wanted by its user, whose report of it is withdrawn. The site learns nothing."""

    FOR_USER = auto()


FOR_USER = Allow.FOR_USER
SPAM = Teach(Label.SPAM, Source.MOVE)
HAM = Teach(Label.HAM, Source.MOVE)
SPAM_SAMPLE = Teach(Label.SPAM, Source.SAMPLE)
HAM_SAMPLE = Teach(Label.HAM, Source.SAMPLE)

_COLUMNS = (Policy.NONE, Policy.NOHAM_TOE, Policy.ALWAYS_TOE)
_TABLE: dict[Event, tuple[Teach | Allow | None, ...]] = {
    Event.REPORTED: (None, SPAM, SPAM),
    Event.FOUND_IN_JUNK: (None, SPAM_SAMPLE, SPAM_SAMPLE),
    Event.FILED: (None, None, None),
    Event.RESCUED: (None, FOR_USER, HAM),
    Event.TAKEN_BACK: (None, FOR_USER, HAM),
    Event.FOUND_KEPT: (None, None, HAM),
    Event.FLAGGED_JUNK: (None, SPAM, SPAM),
    Event.FLAGGED_NOT_JUNK: (None, FOR_USER, HAM),
}

_SITE_SAMPLES_A_DAY = 200
_SITE_FIRST_SAMPLE = 3000


def respond(feedback: Feedback, event: Event) -> Teach | Allow | None:
    if event is Event.FOUND_KEPT and not feedback.spam_is_filed:
        return None
    return _TABLE[event][_COLUMNS.index(feedback.policy)]


def is_sampled(delivered_as: Verdict | None, now: Verdict) -> bool:
    """Say whether mail that was read and kept for some days may be learned as ham.

    Spam that we missed is read and left lying too. `now`, the verdict of today's model, shows it up once
    others have reported its like.
    """
    return not {delivered_as, now} & {Verdict.SPAM, Verdict.UNSURE}


def daily_samples(accounts: int) -> int:
    """Return how much kept mail one account gives in a day, so that a large site is not flooded with ham."""
    return min(max(_SITE_SAMPLES_A_DAY // accounts, 1), 20)


def first_samples(accounts: int) -> int:
    """Return how many lessons of each label one account gives on first sight."""
    return min(max(_SITE_FIRST_SAMPLE // accounts, 10), 300)
