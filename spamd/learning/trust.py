"""How far a user is trusted, by how their recent opinions held up. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from spamd.labels import Label
from spamd.learning.backing import SURE, SURPRISES
from spamd.store.opinions import Reason, State, StoredOpinion

#: Doubtful opinions that cost a user no trust. Four that held up earn one more.
FORGIVEN = 3
#: Below this, a user's earlier opinions are weighed again.
TRUSTED = 0.5
#: Fewer accounts than this may be acting together.
_SEVERAL = 3


def trust(user: str, label: Label, opinions: Iterable[StoredOpinion], accounts: int) -> float:
    """From 0 to 1, given the site's opinions. It is the weight of the user's next one of that label.

    What a quarter of the accounts have against them is the model's fault, and is forgiven too.
    """
    by_user = defaultdict[str, list[StoredOpinion]](list)
    for one in opinions:
        if one.label is label and one.weight:
            by_user[one.teacher].append(one)
    worst, many = sorted(map(_doubtful, by_user.values()), reverse=True), max(_SEVERAL, accounts // 4)
    usual = worst[many - 1] if len(worst) >= many else 0
    held_up = sum(one.state is State.TAUGHT and 0 < one.surprise < SURPRISES[SURE] for one in by_user[user])
    return min(1, (FORGIVEN + usual + held_up / 4) / (_doubtful(by_user[user]) or 1))


def _doubtful(opinions: Sequence[StoredOpinion]) -> int:
    """One against a sure model counts even if it was taught, or two users could back each other for ever.

    A mass move is one accident, however large.
    """
    count, accidents = 0, set()
    for one in opinions:
        if one.reason is Reason.MASS_MOVE and one.state is not State.TAUGHT:
            accidents.add(one.made.date())
        else:
            count += one.surprise >= SURPRISES[SURE] or one.state in (State.OUTVOTED, State.DROPPED)
    return count + FORGIVEN * len(accidents)
