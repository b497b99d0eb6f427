"""What a gateway knows beside the message."""

import msgspec

from spamd.senders.authentication import UNCHECKED, Authentication


class Envelope(msgspec.Struct, frozen=True, array_like=True):
    #: Addresses, with or without angle brackets.
    recipients: tuple[str, ...] = ()
    #: The IP address that the MTA got the message from. It may be a relay: see `authentication.client`.
    client: str | None = None
    queue_id: str | None = None
    #: Whether the decision should carry its reasons.
    explain: bool = False
    #: False where a refusal would become a bounce, or cannot be passed on.
    may_reject: bool = True
    helo: str | None = None
    #: MAIL FROM, without angle brackets. Empty for a bounce, and None where it is not known.
    sender: str | None = None
    #: The name with which the client logged in.
    login: str | None = None
    #: Whether the site's own user or program sent it. Such mail is never changed.
    outgoing: bool = False
    #: Whether the MTA's own Received field is in the message. A milter is not shown it.
    own_received: bool = True
    #: What our own checks found.
    authentication: Authentication = UNCHECKED
