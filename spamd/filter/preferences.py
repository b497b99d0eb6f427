"""Gives mail the verdict that its recipients' own moves ask for. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from spamd.labels import Label, Verdict
from spamd.mail.addresses import canonical
from spamd.mail.delivery import Delivery
from spamd.mail.mailing_lists import is_newsletter
from spamd.mail.parse import Mail
from spamd.model.sender_checks import has_good_standing
from spamd.senders.identities import list_id, network
from spamd.store.preferences import Preference

#: By sender: whether each move junked the mail, the network that it came from, and whether it was unproven.
_Moves = dict[str, list[tuple[bool, str, bool]]]


class Preferred(NamedTuple):
    verdict: Verdict
    #: The address or List-Id that the preference is for.
    sender: str

    @property
    def rule(self) -> str:
        """The preference in words, as the history keeps it."""
        return f"the recipient {'junked' if self.verdict is Verdict.SPAM else 'rescued'} {self.sender}"


class Preferences:
    def __init__(self, preferences: Iterable[Preference] = (), owners: Mapping[str, str] = {}) -> None:
        self._owners = dict(owners)
        by_user = defaultdict[str, _Moves](dict)
        for one in preferences:
            move = (one.label is Label.SPAM, one.network, one.unproven)
            by_user[one.user].setdefault(one.sender, []).append(move)
        # Each user's are unpacked when they first get mail, or every move would stall every worker.
        self._packed = {user: msgspec.msgpack.encode(moves) for user, moves in by_user.items()}
        self._moves: dict[str, _Moves] = {}

    def match(self, mail: Mail, recipients: Sequence[str]) -> Preferred | None:
        """A message has one verdict, so all its recipients must ask for the same."""
        agreed = None
        for recipient in recipients if self._packed else ():
            # spamc may give the name of an account in place of an address.
            user = self._owners.get(name := canonical(recipient), "" if "@" in name else name)
            preferred = self._of(user, mail) if user in self._packed else None
            if not preferred or (agreed and agreed.verdict is not preferred.verdict):
                return None
            agreed = preferred
        return agreed

    def _of(self, user: str, mail: Mail) -> Preferred | None:
        if user not in self._moves:
            self._moves[user] = msgspec.msgpack.decode(self._packed[user])
        delivery = mail.delivery or Delivery()
        for sender in senders(mail):
            for junked, its_network, unproven in self._moves[user].get(sender, ()):
                # Junking a forgery must not junk the sender whom it imitates.
                if junked and not (unproven and delivery.authenticated):
                    return Preferred(Verdict.SPAM, sender)
                if not junked and _is_believed(delivery, its_network):
                    return Preferred(Verdict.ALLOWED, sender)
        return None


def _is_believed(delivery: Delivery, rescued_from: str) -> bool:
    """Unauthenticated mail has good standing only if it comes from the network of its sender's good mail."""
    if delivery.authenticated or has_good_standing(delivery):
        return True
    return bool(delivery.client) and network(delivery.client) == rescued_from


def senders(mail: Mail) -> list[str]:
    """The names under which a preference can cover this mail, the one that a report uses first."""
    newsletter = list_id(mail) if is_newsletter(mail) else ""
    return [name for name in (newsletter and f"<{newsletter}>", mail.sender) if name]
