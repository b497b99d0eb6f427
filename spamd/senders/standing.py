"""What the site knows of its senders, as the workers get it. Senders and Message-IDs are only hashes here."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

from spamd.mail.features import correspondent
from spamd.senders.impersonation import Regulars


class HashSet:
    """Eight bytes a member, and as quick to hand to a worker as to copy."""

    def __init__(self, hashes: Iterable[int] = ()) -> None:
        self._sorted = array("q", sorted(hashes))

    def add(self, hashed: int) -> None:
        if hashed not in self:
            self._sorted.insert(bisect_left(self._sorted, hashed), hashed)

    def __len__(self) -> int:
        return len(self._sorted)

    def __contains__(self, hashed: int) -> bool:
        at = bisect_left(self._sorted, hashed)
        return at < len(self._sorted) and self._sorted[at] == hashed


@dataclass
class Standing:
    #: Those that have sent good mail for some time, or that the site has written to.
    established: HashSet = field(default_factory=HashSet)
    #: Those whose mail was taught as good.
    wanted: HashSet = field(default_factory=HashSet)
    #: Those whose mail was too often taught as spam to be trusted.
    doubted: HashSet = field(default_factory=HashSet)
    #: Those that were proven to send spam, and little else.
    unwanted: HashSet = field(default_factory=HashSet)
    #: The Message-IDs of the site's outgoing mail.
    sent: HashSet = field(default_factory=HashSet)
    #: The domains of regular correspondents, which fraud may imitate.
    regulars: Regulars = field(default_factory=Regulars)
    #: Networks that keep bringing good mail of other people's domains: forwarders and unnamed relays.
    forwarders: set[str] = field(default_factory=set)

    def is_good(self, identity: str) -> bool:
        hashed = correspondent(identity)
        return (hashed in self.established or hashed in self.wanted) and hashed not in self.doubted

    def is_bad(self, identity: str) -> bool:
        return correspondent(identity) in self.unwanted

    def has_sent(self, message_id: str) -> bool:
        return correspondent(message_id) in self.sent
