"""The sender checks: what each one means, what it weighs at first, and how the site's lessons adjust that.

Only a check that found something counts, and no lesson can turn its sign. So it teaches nothing that
recent spam has delivery facts and old good mail has none.
"""

import math
from collections.abc import Iterator
from enum import StrEnum
from typing import ClassVar, Self

from spamd.labels import Source
from spamd.mail.delivery import Delivery
from spamd.mail.features import Features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Labelled, Layout, Member

#: A prior is worth this many lessons: so many more against it than for it suspend the check.
PRIOR_LESSONS = 20
#: The most that lessons can add to a prior, as a share of it.
MOST_GAIN = 0.5
#: The log-odds of the default `spam` threshold.
DECISIVE = math.log(9)


class Check(StrEnum):
    """The priors are log-odds, and are judgements: no public corpus has the DNS of its day."""

    prior: float
    meaning: str

    def __new__(cls, name: str, prior: float = 0.0, meaning: str = "") -> Self:
        self = str.__new__(cls, name)
        self._value_, self.prior, self.meaning = name, prior, meaning
        return self

    OWN_DOMAIN = "own-domain-forged", 5.0, "it claims the site's own domain, and fails authentication"
    LOOK_ALIKE = "look-alike", 5.0, "its domain imitates the site's own, or a regular correspondent's"
    PROTECTED_NAME = "protected-name", 5.0, "it has a protected name on an unknown outside address"

    DMARC_REJECT = "dmarc-reject", 3.5, "it fails DMARC, and its domain says to reject such mail"
    DMARC_QUARANTINE = "dmarc-quarantine", 3.0, "it fails DMARC, and its domain says to junk such mail"
    CLIENT_LISTED = "client-listed", 3.5, "its client is on a DNS block list"
    SENDER_LISTED = "sender-listed", 3.0, "its sender's domain is on a DNS block list"
    LINK_LISTED = "link-listed", 2.0, "it links to a domain on a DNS block list"
    BAD_STANDING = "bad-standing", 1.5, "this sender's earlier mail was spam"
    BACKSCATTER = "report-on-unsent", 1.0, "it is a delivery report for a message that the site did not send"
    DMARC_FAIL = "dmarc-fail", 0.8, "it fails DMARC"
    SPF_FAIL = "spf-fail", 0.8, "its client fails SPF"
    NO_REVERSE_DNS = "no-reverse-dns", 0.5, "its client has no confirmed reverse DNS"
    BAD_HELO = "bad-helo", 0.3, "its client gave a HELO name that is not its own"
    REPLY_ELSEWHERE = "reply-elsewhere", 0.5, "its Reply-To leads to another domain or person"

    ALLOW_LISTED = "allow-listed", -1.5, "its client or its proven domain is on a DNS allow list"
    GOOD_STANDING = "good-standing", -2.0, "the site has had good mail from this proven sender"
    REPLY = "reply-to-sent", -5.0, "it answers a message that the site sent"
    OWN_BOUNCE = "report-on-sent", -8.0, "it is a delivery report for a message that the site sent"


IMPERSONATION = (Check.OWN_DOMAIN, Check.LOOK_ALIKE, Check.PROTECTED_NAME)
#: The From address is disproved.
FAILURES = frozenset({Check.DMARC_REJECT, Check.DMARC_QUARANTINE, Check.DMARC_FAIL, Check.SPF_FAIL})
#: These make a verdict, and a spam sample, while the model is untrained.
PROOFS = frozenset({*IMPERSONATION, Check.DMARC_REJECT, Check.DMARC_QUARANTINE, Check.CLIENT_LISTED})

_ROWS = {check: row for row, check in enumerate(Check)}


def has_good_standing(delivery: Delivery | None) -> bool:
    """Unauthenticated mail has it only when it comes from the network of its sender's good mail."""
    return bool(delivery and Check.GOOD_STANDING in delivery.checks)


class CheckWeights(Member):
    """A member that weighs some of the checks."""

    checks: ClassVar[tuple[Check, ...]]
    #: A check that has sunk to this counts for nothing.
    least_weight: ClassVar[float] = 0.0
    # Lessons of ham and of spam: those in which each check found something, and all with delivery facts.
    layout: ClassVar[Layout] = [("found", "<i8", (len(Check), 2)), ("delivered", "<i8", (2,))]

    def weight(self, check: Check) -> float:
        spammy = check.prior > 0
        counts = self.tables["found"][_ROWS[check]].tolist()
        agree, disagree = counts[spammy], counts[not spammy]
        trust = max(agree - disagree + PRIOR_LESSONS, 0) / (agree + disagree + PRIOR_LESSONS)
        # Agreement proves nothing until the other class has had as many chances to disagree.
        tested = min(agree, self.tables["delivered"].tolist()[not spammy])
        return float(check.prior * trust * (1 + MOST_GAIN * tested / (tested + PRIOR_LESSONS)))

    def suspended(self) -> list[Check]:
        return [check for check in self.checks if abs(self.weight(check)) <= self.least_weight]

    def found(self, features: Features) -> list[Check]:
        named = features.delivery.checks if features.delivery else ()
        return [check for check in self.checks if check in named] if named else []

    def learn(self, lesson: Labelled) -> None:
        if not lesson.features.delivery:
            return
        self.tables["delivered"][int(lesson.spam)] += 1
        for check in self.found(lesson.features):
            # A sample is in the class that the check put it in, so it cannot speak for the check.
            if lesson.source is not Source.SAMPLE or lesson.spam != (check.prior > 0):
                self.tables["found"][_ROWS[check], int(lesson.spam)] += 1

    def evidence(self, mail: Mail, features: Features) -> Iterator[Evidence]:
        return (Evidence("check", check.meaning, self.weight(check)) for check in self.found(features))
