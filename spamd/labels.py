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


class Category(StrEnum):
    """The `verdict=` of X-Spam-Status."""

    SPAM = "spam"
    UNSURE = "unsure"
    HAM = "ham"
    UNTRAINED = "untrained"
    ALLOWED = "allowed"
    UNSCORED = "unscored"
