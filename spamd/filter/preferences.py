"""Gives mail the verdict that its recipients' own moves ask for. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from spamd.labels import Label, Verdict
from spamd.mail.addresses import canonical
from spamd.mail.delivery import Delivery
from spamd.mail.parse import Mail
from spamd.senders.identities import list_id, network
from spamd.store.preferences import Preference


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
        # Plain tuples, which reach the workers several times faster.
        self._moves = defaultdict[tuple[str, str], list[tuple[bool, str, bool]]](list)
        for one in preferences:
            self._moves[one.user, one.sender].append((one.label is Label.SPAM, one.network, one.unproven))

    def match(self, mail: Mail, recipients: Sequence[str]) -> Preferred | None:
        """A message has one verdict, so all its recipients must ask for the same."""
        agreed = None
        for recipient in recipients if self._moves else ():
            user = self._owners.get(canonical(recipient))
            preferred = self._of(user, mail) if user else None
            if not preferred or (agreed and agreed.verdict is not preferred.verdict):
                return None
            agreed = preferred
        return agreed

    def _of(self, user: str, mail: Mail) -> Preferred | None:
        delivery = mail.delivery or Delivery()
        for sender in senders(mail):
            for junked, earlier_network, unproven in self._moves.get((user, sender), ()):
                if junked:
                    # Junking a forgery must not junk the sender whom it imitates.
                    if not (unproven and delivery.authenticated):
                        return Preferred(Verdict.SPAM, sender)
                elif delivery.authenticated or (
                    delivery.client and network(delivery.client) == earlier_network
                ):
                    return Preferred(Verdict.ALLOWED, sender)
        return None


def senders(mail: Mail) -> list[str]:
    """The names under which a preference can cover this mail, the one that a report uses first."""
    newsletter = list_id(mail) if is_newsletter(mail) else ""
    return [name for name in (newsletter and f"<{newsletter}>", mail.sender) if name]


def is_newsletter(mail: Mail) -> bool:
    """Not a list that its members post to: junking one spam there must not junk the list."""
    fields = mail.fields
    return ("list-id" in fields or "list-unsubscribe" in fields) and "mailto:" not in fields.get(
        "list-post", ""
    )
