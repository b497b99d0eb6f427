"""What a gateway shows the sender checks of one message, and what it gets back.

It calls `Verifier.begin` at MAIL FROM, then `header`, `body` for each chunk, and `result`. Only `result` and
`listed_links` wait, for 2 s between them. What DNS has not told by then is unknown.
"""

from collections.abc import Sequence

from spamd.config import Settings
from spamd.mail.abridge import HEADER
from spamd.senders.authentication import UNCHECKED, Authentication, Listing
from spamd.senders.relays import Client, real_client

#: A longer header is cut, which breaks its signatures.
MAX_HEADER = 2 * HEADER


class Verification:
    """With DNS off or out of order, only the client is found."""

    reads_body = checks_links = False

    def __init__(self, settings: Settings, client: Client | None) -> None:
        self._settings, self._client = settings, client

    def header(self, head: bytes, own_received: bool) -> None:
        if self._client:
            self._client = real_client(self._client, head, self._settings.site.relays, own_received)

    def body(self, chunk: bytes) -> None:
        """Its lines end in CR LF."""

    def result(self) -> Authentication:
        return Authentication(self._client.address) if self._client else UNCHECKED

    def listed_links(self, links: Sequence[str]) -> tuple[Listing, ...]:
        return ()
