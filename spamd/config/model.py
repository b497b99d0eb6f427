"""Settings of the model, and of the verdicts that its scores give."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from spamd.config.section import Section

Probability = Annotated[float, Meta(ge=0, le=1)]


class Kind(StrEnum):
    BLEND = "blend"
    CHI2 = "chi2"


class Model(Section, frozen=True):
    #: `blend`, or `chi2` for the chi-squared naive Bayes alone.
    kind: Kind = Kind.BLEND


class Thresholds(Section, frozen=True):
    #: Mail that scores this or more is `spam`.
    spam: Probability = 0.9
    #: Mail from this score up to `spam` is `unsure`.
    unsure: Probability = 0.5
    #: Spam that scores this or more is rejected. Unset, nothing is.
    reject: Probability | None = None

    def __post_init__(self) -> None:
        if self.reject is not None and self.reject < self.spam:
            raise ValueError(f"`reject` must be at least `spam` ({self.spam})")
