"""What a gateway knows beside the message."""

import msgspec


class Envelope(msgspec.Struct, frozen=True, array_like=True):
    #: Addresses, with or without angle brackets.
    recipients: tuple[str, ...] = ()
    #: The IP address that the MTA got the message from.
    client: str | None = None
    queue_id: str | None = None
    #: Whether the decision should carry its reasons.
    explain: bool = False
    #: False where a refusal would become a bounce, or cannot be passed on.
    may_reject: bool = True
