"""One message's passage through a gateway. Records are stored as arrays: add new fields at the end."""

from datetime import datetime

import msgspec

from spamd.labels import DecidedBy, Verdict
from spamd.mail.delivery import Delivery


class Record(msgspec.Struct, array_like=True, gc=False):
    time: datetime
    verdict: Verdict
    decided_by: DecidedBy = DecidedBy.SCORE
    #: As in the message's header. None if it was not scored.
    score: float | None = None
    #: The threshold for spam at the time.
    required: float = 0.9
    #: `tag`, `reject`, or `pass` in a dry run.
    action: str = "tag"
    #: The list entry or preference that decided, in words.
    rule: str = ""
    queue_id: str = ""
    #: The address that the MTA got it from. `delivery.client` is the one behind the site's relays.
    client: str = ""
    helo: str = ""
    login: str = ""
    outgoing: bool = False
    #: These three hold addresses in lower case, without angle brackets. `sender` is the From address.
    mail_from: str = ""
    recipients: tuple[str, ...] = ()
    sender: str = ""
    subject: str = ""
    #: Without the angle brackets.
    message_id: str = ""
    digest: bytes = b""
    #: See `mail.signature`.
    signature: bytes = b""
    delivery: Delivery | None = None
    #: What each member of the model added to the log-odds.
    shares: dict[str, float] = {}
    #: Each has a kind, a text, and a weight that is positive for spam.
    reasons: tuple[tuple[str, str, float], ...] = ()
    #: The name of another filter that marked it, and whether as spam. It is never evidence.
    other_filter: str = ""
    other_spam: bool | None = None
    #: Whether a program sent it by itself, as it does an absence note.
    automatic: bool = False
    #: Given when it is written, from 1 upwards. None is ever used twice.
    id: int = 0

    @property
    def disputed(self) -> bool:
        """Whether another filter marked it, and we disagree."""
        return disagree(self.verdict, self.other_spam)


def disagree(verdict: str, other_spam: bool | None) -> bool:
    judged = verdict not in (Verdict.UNTRAINED, Verdict.UNSCORED)
    return judged and other_spam is not None and other_spam != (verdict == Verdict.SPAM)
