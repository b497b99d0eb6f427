"""What a user did with a message, as the watcher and spamc's TELL report it."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from spamd.labels import Label, Source
from spamd.mail.parse import Mail
from spamd.store.opinions import Reason


class Hint(Enum):
    """What only the watcher can see of an opinion."""

    #: A keyword, or another filter's work: a program may have done it.
    AUTOMATIC = auto()
    #: The user answered, flagged or filed the mail.
    KEPT_BY_HAND = auto()
    #: It lay in Junk when the account was first seen.
    FIRST_SIGHT = auto()
    #: The mailbox was put back from a backup.
    RESTORE = auto()
    #: The user's own rule files this mail in Junk.
    USER_RULE = auto()
    #: `spam_is_filed` is set, but marked mail is not reaching Junk.
    NOT_FILED = auto()


#: No user meant these. They are held, and bind nobody.
ODDITIES = {
    Hint.RESTORE: Reason.MAILBOX_RESTORE,
    Hint.USER_RULE: Reason.USER_RULE,
    Hint.NOT_FILED: Reason.NOT_FILED,
}


@dataclass(frozen=True, slots=True)
class Opinion:
    digest: bytes
    mail: Mail
    label: Label
    source: Source
    #: What the model gives the mail now. None while it is untrained.
    score: float | None
    #: The header as it was delivered. It says how the mail came, where the history has no record.
    header: bytes = b""
    arrived: datetime | None = None
    hint: Hint | None = None
    #: False where the policy lets it bind its user, but not teach: a rescue under `noham-toe`.
    teaches: bool = True
