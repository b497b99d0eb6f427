"""Favours a reply, until the site's lessons show what its replies are like.

A site that was taught only newsletters has seen plain personal mail in spam alone. In each corpus of
conversation about half or more of the good mail is a reply, and in no corpus is more than 1 spam in 40.
"""

import re
from collections.abc import Iterator
from typing import ClassVar

from spamd.labels import Source
from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member, Role

#: In log-odds: enough to tip a doubtful mail, and not a plain spam.
PRIOR = -3.0
#: So many replies among the lessons halve it. Good ones teach the other members, and spam shows it is forged.
PRIOR_LESSONS = 10
# "Re:" in any language, perhaps after a tag.
_PREFIX = re.compile(rb"(?:[^\]]{0,40}\] ?)?[^\s:]{2,9} ?:(?!/)")


class Replies(Member):
    name = "replies"
    role = Role.ADDED
    layout: ClassVar[Layout] = [("lessons", "<i8", (1,))]

    def log_odds(self, features: Features) -> float:
        if not _is_reply(features):
            return 0.0
        return PRIOR * PRIOR_LESSONS / (PRIOR_LESSONS + int(self.tables["lessons"].item()))

    def learn(self, lesson: Labelled) -> None:
        self.tables["lessons"][0] += lesson.source is not Source.SENT and _is_reply(lesson.features)

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        yield Evidence("reply", "it answers an earlier mail", self.log_odds(features))


def _is_reply(features: Features) -> bool:
    """By both its header and its subject: much spam has only one of them."""
    starts = features.starts
    if not features.traits["is a reply"] or starts.title == starts.text:
        return False
    return bool(_PREFIX.match(features.text, features.origins.item(starts.title, 0)))
