"""Remembers corrections, so that the next copy of a corrected mail is scored by the correction.

A report only ever raises a score. It does not reach what the site's good mail is like, such as a sign-in
code or the real notice that a phish has cloned.
"""

from collections.abc import Iterator
from typing import ClassVar

from spamd.config.model import Thresholds
from spamd.kernels import search
from spamd.labels import CORRECTIONS, SAMPLES
from spamd.mail import signature
from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member, Role, Tables, logit

#: The log-odds that a near-duplicate is brought to, 0.999 and 0.27, unless the thresholds lie further out.
REPORTED, RESCUED = 7.0, -1.0
#: A postmaster's lesson is a correction too, unless the model was already this sure of it, in log-odds.
_SURE = (-2.2, 4.6)
#: Reported mail that scored below these log-odds is taken for a clone of good mail, with its sender forged.
_CLONE = -4.0
#: A sender's next mailing differs more than spam's next copy, and a rescue holds for few senders.
_RESCUED_LIKENESS = 0.25
_DEFAULTS = Thresholds()


class Signatures:
    """The newest of some mails. Each is found by its linked domains or by its sender."""

    def __init__(self, tables: Tables, name: str) -> None:
        self._added, self._signatures, self.links, self.senders, self.foreign_links = (
            tables[field] for field, _, _ in self.layout(name, 0)
        )

    @staticmethod
    def layout(name: str, size: int) -> Layout:
        return [
            (f"{name} added", "<i8", (1,)),
            (f"{name} signatures", "u1", (size, signature.SIZE)),
            (f"{name} links", "<u4", size),
            (f"{name} senders", "<u4", size),
            (f"{name} foreign links", "<u8", size),
        ]

    def add(self, features: Features, by_sender: bool = True) -> None:
        at = self._added.item() % len(self.links)
        self._added[0] += 1
        self._signatures[at] = memoryview(features.signature)
        self.links[at], self.foreign_links[at] = features.link_digest, features.foreign_links
        self.senders[at] = _sender(features) if by_sender else 0

    def forget(self, rows: list[int]) -> None:
        for at in rows:
            self._signatures[at] = 0

    def with_links(self, features: Features) -> list[int]:
        """The near-duplicates that link to the same domains."""
        if not (count := self._added.item()):
            return []
        rows = search.alike(
            self._signatures, self.links, count, features.signature, features.link_digest, signature.NEAR
        )
        return self.near_duplicates(rows, features) if rows else rows

    def with_sender(self, features: Features, likeness: float) -> list[int]:
        count = self._added.item()
        return (
            search.alike(
                self._signatures, self.senders, count, features.signature, _sender(features), likeness
            )
            if count
            else []
        )

    def near_duplicates(self, rows: list[int], features: Features) -> list[int]:
        return [
            at
            for at in rows
            if signature.is_near_duplicate(self._signatures[at].tobytes(), features.signature)
        ]


def _sender(features: Features) -> int:
    return features.correspondent & 0xFFFFFFFF | 1


class Corrections(Member):
    name = "corrections"
    role = Role.OVERRULES
    layout: ClassVar[Layout] = [*Signatures.layout("reported", 4096), *Signatures.layout("rescued", 2048)]
    learning_layout: ClassVar[Layout] = Signatures.layout("good", 16384)

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self._reported, self._rescued = Signatures(tables, "reported"), Signatures(tables, "rescued")
        if "good added" in tables:
            self._good = Signatures(tables, "good")

    def log_odds(self, features: Features) -> float:
        return self.bound(features, _DEFAULTS)

    def bound(self, features: Features, thresholds: Thresholds) -> float:
        if self._rescues(features):
            return min(RESCUED, logit(min(thresholds.unsure, thresholds.spam)) + RESCUED)
        return max(REPORTED, logit(thresholds.spam) + 1) if self._reports(features) else 0.0

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        log_odds = self.log_odds(features)
        what = "a reported mail" if log_odds > 0 else "a rescued mail from this sender"
        yield Evidence("copy", f"nearly the same as {what}", log_odds)

    def learn(self, lesson: Labelled) -> None:
        features, by_user = lesson.features, lesson.source in CORRECTIONS
        if not lesson.spam:
            self._good.add(features)
        if not lesson.before.trained or lesson.source in SAMPLES:
            return
        if not lesson.spam:
            self._reported.forget(self._reports(features))
            if by_user or lesson.before.log_odds > _SURE[False]:
                self._rescued.add(features)
            return
        self._rescued.forget(self._rescues(features))
        if not self._good.with_links(features) if by_user else lesson.before.log_odds < _SURE[True]:
            is_clone = lesson.before.log_odds < _CLONE or self._good.with_sender(features, 0.0)
            self._reported.add(features, by_sender=not is_clone)

    def _rescues(self, features: Features) -> list[int]:
        """A forged From alone does not match."""
        rows = self._rescued.with_sender(features, _RESCUED_LIKENESS)
        return [at for at in rows if self._rescued.links[at] == features.link_digest] if rows else rows

    def _reports(self, features: Features) -> list[int]:
        """With the same links from anyone, or with a new link from the same sender.

        The real notice that a phish has cloned has its sender too, but no link that the clone lacked.
        """
        reported = self._reported
        found = reported.with_links(features)
        if features.foreign_links and (rows := reported.with_sender(features, signature.NEAR)):
            relinked = [at for at in rows if features.foreign_links & ~reported.foreign_links.item(at)]
            found += reported.near_duplicates(relinked, features)
        return found
