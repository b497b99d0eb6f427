"""Whether there are enough lessons for verdicts, and how many are missing."""

from collections.abc import Mapping

from spamd.labels import Label

#: Of each class. Sent mail does not count: it says nothing of what the header of good mail is like.
MIN_LESSONS = 20


def shortfall(received: Mapping[Label, int]) -> str:
    """Such as "3 more spam and 20 more ham". Empty once the model is trained."""
    return " and ".join(
        f"{MIN_LESSONS - received[label]} more {label}" for label in Label if received[label] < MIN_LESSONS
    )
