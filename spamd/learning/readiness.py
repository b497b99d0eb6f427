"""Whether there are enough lessons for verdicts, and how many are missing."""

from collections.abc import Mapping

from spamd.labels import Label
from spamd.model.scorer import MIN_LESSONS


def shortfall(counts: Mapping[Label, int]) -> str:
    """Such as "3 more spam and 20 more ham". Empty when there are enough."""
    return " and ".join(
        f"{MIN_LESSONS - counts[label]} more {label}" for label in Label if counts[label] < MIN_LESSONS
    )
