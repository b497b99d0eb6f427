"""What a spamc request says of the delivery. The protocol has only `User`, but Exim adds the envelope."""

import re

from spamd.filter.envelope import Envelope
from spamd.mail.addresses import of_account
from spamd.mail.headers import header, values

#: The `User` with which deploy/exim/acl.conf asks about outgoing mail. The login follows.
_OUTGOING = "outgoing="
#: The `User` with which Exim asks about other mail.
_NOBODY = "nobody"
# Exim puts these above its own Received field. Lower down, the sender may have written them.
_EXIMS = re.compile(
    rb"From .*\n(?:X-Envelope-From: <(?P<sender>.*)>\r?\n)?X-Envelope-To: (?P<to>.*)\nReceived:"
)


def envelope_of(user: str, start: bytes, explain: bool) -> Envelope:
    """`start` is the message, or its first block."""
    outgoing, sender = user.startswith(_OUTGOING), None
    if exims := _EXIMS.match(start):
        sender = (exims["sender"] or b"").decode(errors="replace")
        recipients = exims["to"].decode(errors="replace").strip().split(", ")
    elif user and user != _NOBODY and not outgoing:
        # A delivery agent gives a login name, and notes the address on top of the message.
        noted = values(header(start), "delivered-to", "x-original-to", "envelope-to")
        recipients = of_account(user, noted)[:1] or [user]
    else:
        recipients = []
    login = user.removeprefix(_OUTGOING) if outgoing else ""
    return Envelope(tuple(recipients), explain=explain, sender=sender, login=login or None, outgoing=outgoing)
