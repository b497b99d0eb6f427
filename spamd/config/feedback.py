"""Settings of what users' handling of their mail teaches."""

import re
from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from spamd.config.section import Section


class Policy(StrEnum):
    NONE = "none"
    NOHAM_TOE = "noham-toe"
    ALWAYS_TOE = "always-toe"

    @classmethod
    def _missing_(cls, value: object) -> "Policy | None":
        """Take the paper's spellings too, such as NoHamTOE."""
        letters = re.sub(r"[-_ ]", "", str(value).lower())
        return next((policy for policy in cls if policy.replace("-", "") == letters), None)


class Feedback(Section, frozen=True):
    #: What moves teach: `always-toe` (spam and ham), `noham-toe` (only spam) or `none`.
    policy: Policy = Policy.ALWAYS_TOE
    #: A rule on the server files all mail marked spam in Junk, so any that is kept elsewhere was rescued.
    spam_is_filed: bool = False
    #: Learn a recent sample of each account on first sight. Unset, it is on except under `none`.
    first_sample: bool | None = None
    #: Go on learning read and kept mail as ham. Unset, it is on under `always-toe` only.
    sampling: bool | None = None
    #: Days for which mail must stay, once read, before it is sampled.
    sample_after_days: Annotated[float, Meta(ge=0, le=365)] = 3
    #: Where kept mail is sampled, also learn the text of sent mail as ham. Its headers are never learned.
    learn_sent: bool = False
    #: Lessons of each label that one account's moves can teach in a day. The rest are held back.
    daily_limit: Annotated[int, Meta(ge=1)] = 200

    @property
    def samples_at_first(self) -> bool:
        return self.policy is not Policy.NONE if self.first_sample is None else self.first_sample

    @property
    def samples(self) -> bool:
        return self.policy is Policy.ALWAYS_TOE if self.sampling is None else self.sampling
