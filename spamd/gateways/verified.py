"""Has a message screened, with the results of its sender checks."""

from collections.abc import Sequence

from msgspec.structs import replace

from spamd.filter.decision import Decision, Screen
from spamd.filter.envelope import Envelope
from spamd.senders.verification import Verification


def screen_verified(screen: Screen, raw: bytes, envelope: Envelope, verification: Verification) -> Decision:
    """The verification has seen the whole message. Only the calling thread waits for DNS."""
    found = verification.result()

    def check_links(links: Sequence[str]) -> Envelope | None:
        if listed := verification.listed_links(links):
            return replace(envelope, authentication=replace(found, listings=found.listings + listed))
        return None

    return screen(
        raw, replace(envelope, authentication=found), check_links if verification.checks_links else None
    )
