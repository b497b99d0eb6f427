"""Lets through a delivery report that holds nothing else. The calibrated members say nothing of one."""

from collections.abc import Iterator

from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Member, Role

#: Little enough for the sender checks to outweigh it.
BARE_REPORT = -1.0


class Reports(Member):
    name = "reports"
    role = Role.ADDED

    def log_odds(self, features: Features) -> float:
        return BARE_REPORT if features.bare_report else 0.0

    def learn(self, lesson: Labelled) -> None:
        pass

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        yield Evidence("report", "a delivery report with nothing else in it", BARE_REPORT)
