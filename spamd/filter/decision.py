"""What a gateway is to do with a message, and the headers that say so."""

from collections.abc import Callable, Sequence
from enum import StrEnum

import msgspec

from spamd.config import Settings
from spamd.filter.envelope import Envelope
from spamd.labels import DecidedBy, Verdict
from spamd.mail.headers import FLAG, STATUS

#: Seconds that a gateway gives mail in flight to finish, once it is told to stop.
GRACE = 20
#: The SMTP reply for Action.REJECT: code, enhanced code and text.
REJECTION = ("550", "5.7.1", "Message rejected as spam")
#: The same for Action.DEFER.
DEFERRAL = ("451", "4.7.1", "Too much or suspect mail from this account: ask your postmaster")


class Action(StrEnum):
    PASS = "pass"  # Change nothing: a dry run.
    TAG = "tag"
    REJECT = "reject"
    DEFER = "defer"  # Only outgoing mail, and only if the site asks for it.


class Decision(msgspec.Struct, frozen=True, array_like=True):
    verdict: Verdict
    action: Action
    required: float
    score: float = 0.0
    chi2: float = 0.0
    #: Each has a kind, text from the mail, and a weight that is positive for spam.
    reasons: tuple[tuple[str, str, float], ...] = ()
    decided_by: DecidedBy = DecidedBy.SCORE

    def headers(self) -> list[tuple[str, str]]:
        answer = "Yes" if self.verdict is Verdict.SPAM else "No"
        figures = f"score={self.score:.3f} required={self.required:.3f}"
        status = f"{answer}, {figures} verdict={self.verdict} chi2={self.chi2:.3f}"
        return [(FLAG, answer.upper()), (STATUS, status)]


#: Looks a message's links up in the DNS lists. If one is listed, it gives the envelope that says so.
CheckLinks = Callable[[Sequence[str]], Envelope | None]
#: What a gateway is given. It blocks until the deadline at most, is thread-safe, and never raises.
Screen = Callable[[bytes, Envelope, CheckLinks | None], Decision]


def action(settings: Settings, reject: bool = False) -> Action:
    if settings.daemon.dry_run:
        return Action.PASS
    return Action.REJECT if reject else Action.TAG


def unscored(settings: Settings) -> Decision:
    return Decision(
        Verdict.UNSCORED, action(settings), settings.thresholds.spam, decided_by=DecidedBy.FAILURE
    )
