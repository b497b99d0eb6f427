"""Favours mail from an address that the site has written to."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import numpy as np

from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member, Role
from spamd.model.sender_checks import FAILURES
from spamd.model.tables import MAX_CORRESPONDENTS

#: The most that it counts, in log-odds.
KNOWN_SENDER = 1.5


class Correspondents(Member):
    name = "correspondents"
    role = Role.ADDED
    layout: ClassVar[Layout] = [
        ("lessons", "<i8", (2,)),  # Of ham and of spam, from such addresses.
        ("count", "<i8", (1,)),
        ("hashes", "<i8", MAX_CORRESPONDENTS),  # In rising order.
    ]

    def log_odds(self, features: Features) -> float:
        """A From can be forged, so this shrinks as such mail turns out to be spam."""
        if not self._knows(features) or (
            features.delivery and not FAILURES.isdisjoint(features.delivery.checks)
        ):
            return 0.0
        ham, spam = self.tables["lessons"].tolist()
        return -KNOWN_SENDER * float(ham + 5) / float(ham + spam + 5)

    def learn(self, lesson: Labelled) -> None:
        if lesson.features.known_sender:
            self.tables["lessons"][int(lesson.spam)] += 1

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        yield Evidence("sender", "the site has written to this address", self.log_odds(features))

    def replace(self, hashes: Iterable[int]) -> None:
        known = np.array(sorted(set(hashes)), np.int64)
        self.tables["hashes"][:] = np.pad(known, (0, MAX_CORRESPONDENTS - len(known)))
        self.tables["count"][0] = len(known)

    def _knows(self, features: Features) -> bool:
        if features.known_sender is not None:
            return features.known_sender
        if not (count := self.tables["count"].item()):
            return False
        known, sender = self.tables["hashes"][:count], features.correspondent
        return bool(known.take(known.searchsorted(sender), mode="clip") == sender)
