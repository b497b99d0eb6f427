"""The words that every layer shares: what a message is, who says so, and what we made of it."""

from enum import StrEnum


class Label(StrEnum):
    SPAM = "spam"
    HAM = "ham"


class Source(StrEnum):
    """How a lesson was taught."""

    POSTMASTER = "postmaster"
    MOVE = "move"
    TELL = "tell"
    SAMPLE = "sample"
    SENT = "sent"


#: Nobody asked for these lessons: they are dropped first, and never bring back a forgotten one.
SAMPLES = (Source.SAMPLE, Source.SENT)
#: A user's reports and rescues.
CORRECTIONS = (Source.MOVE, Source.TELL)


class Verdict(StrEnum):
    """The `verdict=` of X-Spam-Status."""

    SPAM = "spam"
    UNSURE = "unsure"
    HAM = "ham"
    UNTRAINED = "untrained"
    ALLOWED = "allowed"
    UNSCORED = "unscored"


class DecidedBy(StrEnum):
    """What gave a message its verdict."""

    GTUBE = "gtube"
    EXEMPT = "exempt"
    #: One of the postmaster's allow and block entries.
    LIST = "list"
    #: The recipient's own moves.
    PREFERENCE = "preference"
    SENDER_CHECKS = "sender-checks"
    #: It is nearly the same as a mail that was corrected.
    CORRECTION = "correction"
    SCORE = "score"
    FAILURE = "failure"
