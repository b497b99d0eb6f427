"""What the sender checks found when a message arrived. The history keeps it, and a lesson takes it along."""

import msgspec


class Delivery(msgspec.Struct, frozen=True, array_like=True):
    #: The public address that the mail came from, behind the site's relays. Empty if it is not known.
    client: str = ""
    #: Whether SPF or DKIM proves the domain of the From address.
    authenticated: bool = False
    #: The names of the checks that found something, such as `dmarc-reject`.
    checks: tuple[str, ...] = ()
    #: Whose standing this mail adds to: its proven sender and list, or its sender from this network.
    identities: tuple[str, ...] = ()
