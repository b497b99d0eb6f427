"""Bounds what one account, and its hosted domain, teach against the model's judgement. No I/O."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from spamd.labels import Label
from spamd.mail.addresses import mailbox
from spamd.store.opinions import Reason, State, StoredOpinion

WITHIN = timedelta(days=7)
#: Of that time's lessons, any account may give this many, and any domain twice as many.
ALLOWANCE = {Label.SPAM: 30, Label.HAM: 10}
#: Beyond that it may give this share of the site's, or its share of the accounts if that is more.
ACCOUNT_SHARE, DOMAIN_SHARE = 0.25, 0.5
#: So much weight from other users shows that a move is no accident, and not the work of two.
CONFIRMED = 2


class Shares:
    """Those of one label."""

    def __init__(
        self, label: Label, opinions: Iterable[StoredOpinion], accounts: Collection[str], now: datetime
    ) -> None:
        self._allowance, self._accounts = ALLOWANCE[label], Counter(map(_domain, accounts))
        self._by_account = Counter(
            one.teacher
            for one in opinions
            if one.state is State.TAUGHT and one.label is label and one.surprise and one.made > now - WITHIN
        )
        self._by_domain = Counter(map(_domain, self._by_account.elements()))

    def claim(self, opinion: StoredOpinion, backers: Mapping[str, float]) -> Reason | None:
        """Count one more lesson, or say why there is no room for it."""
        if not opinion.surprise:
            return None
        user, domain = opinion.teacher, _domain(opinion.teacher)
        lessons, accounts = self._by_domain.total() + 1, self._accounts.total()
        for_account = max(self._allowance, lessons * max(ACCOUNT_SHARE, 1 / accounts))
        for_domain = max(2 * self._allowance, lessons * max(DOMAIN_SHARE, self._accounts[domain] / accounts))
        outside = sum(weight for backer, weight in backers.items() if _domain(backer) != domain)
        if self._by_account[user] >= for_account and sum(backers.values()) < CONFIRMED:
            return Reason.ACCOUNT_SHARE
        if self._by_domain[domain] >= for_domain and outside < 1:
            return Reason.DOMAIN_SHARE
        self._by_account[user] += 1
        self._by_domain[domain] += 1
        return None


def _domain(user: str) -> str:
    return mailbox(user)[1]
