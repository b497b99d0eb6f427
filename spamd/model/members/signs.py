"""Adds up the signs of spam and of good mail. Each counts at once, and less as lessons contradict it."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from spamd.labels import Source
from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.mail.signs import Sign
from spamd.model.member import Calibrated, Evidence, Layout
from spamd.model.recent import Recent

#: A prior is worth this many lessons for it, and a lesson against it undoes this many.
PRIOR_LESSONS, UNDOES = 10, 1.5
#: Anyone can forge a sign of good mail. So it is halved once so many lessons have taught the other members.
GOOD_LESSONS = 100


class Signs(Calibrated):
    name = "signs"
    weights = (1.3, 1.8)
    layout: ClassVar[Layout] = [("lessons", "<f8", (len(Sign), 2))]  # Of ham and of spam.

    def assess(self, features: Features) -> tuple[float, float]:
        return self._total(features.signs), 1.0

    def held_out(self, lesson: Recent) -> tuple[float, float]:
        return self._total(lesson.signs), 1.0

    def study(self, lesson: Recent) -> None:
        for sign in lesson.signs if lesson.source is not Source.SENT else ():
            self.tables["lessons"][sign, int(lesson.spam)] += lesson.weight

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        return (Evidence("sign", sign.meaning, self._weight(sign)) for sign in features.signs)

    def _total(self, signs: Iterable[Sign]) -> float:
        return sum(map(self._weight, signs))

    def _weight(self, sign: Sign) -> float:
        ham, spam = self.tables["lessons"][sign].tolist()
        if sign.prior > 0:
            return sign.prior * _trust(spam, ham)
        return sign.prior * _trust(ham, spam) * GOOD_LESSONS / float(GOOD_LESSONS + ham)


def _trust(agree: float, disagree: float) -> float:
    return max(0.0, 1 - UNDOES * disagree / (agree + PRIOR_LESSONS))
