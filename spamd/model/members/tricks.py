"""Counts tricks against a mail from their first use, since a new one reaches a site before its lessons do.

Each was in at most 1 of 100 good mails of every corpus. Good lessons with a trick take its weight away.
"""

from collections.abc import Iterator
from typing import ClassVar

from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.mail.traits import Trick
from spamd.model.member import Evidence, Labelled, Layout, Member, Role

#: In log-odds: enough to tip a doubtful mail, and not a good one.
PRIOR = 3.0
#: The prior is worth this many lessons of spam, and a good lesson undoes this many.
PRIOR_LESSONS, HAM_UNDOES = 10, 3
_ROWS = {trick.value: row for row, trick in enumerate(Trick)}


class Tricks(Member):
    name = "tricks"
    role = Role.ADDED
    layout: ClassVar[Layout] = [("lessons", "<i8", (len(Trick), 2))]  # Of ham and of spam.

    def log_odds(self, features: Features) -> float:
        return max(map(self._weight, _found(features)), default=0.0)

    def learn(self, lesson: Labelled) -> None:
        for trick in _found(lesson.features):
            self.tables["lessons"][_ROWS[trick], int(lesson.spam)] += 1

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        trick = max(_found(features), key=self._weight)
        yield Evidence("trick", trick, self._weight(trick))

    def _weight(self, trick: str) -> float:
        ham, spam = self.tables["lessons"][_ROWS[trick]].tolist()
        return PRIOR * max(0.0, 1 - HAM_UNDOES * float(ham) / float(spam + PRIOR_LESSONS))


def _found(features: Features) -> list[str]:
    return [trick for trick in _ROWS if trick in features.traits]
