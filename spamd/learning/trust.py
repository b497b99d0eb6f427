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
#: The model's own faults forgive at most so many more, since a whole domain may be acting together.
_MOST_EXCUSED = 10
_SEVERAL = 3


def trust(user: str, label: Label, opinions: Iterable[StoredOpinion], accounts: int) -> float:
    """From 0 to 1, given the site's opinions. It is the weight of the user's next one of that label.

    What several other users, and a quarter of the accounts, have against them too is the model's fault.
    """
    by_user = defaultdict[str, list[StoredOpinion]](list)
    for one in opinions:
        if one.label is label and one.weight:
            by_user[one.teacher].append(one)
    own, many = by_user.pop(user, []), max(_SEVERAL, accounts // 4)
    others = sorted(map(_doubtful, by_user.values()), reverse=True)
    excused = min(others[many - 1], _MOST_EXCUSED) if len(others) >= many else 0
    held_up = sum(one.state is State.TAUGHT and 0 < one.surprise < SURPRISES[SURE] for one in own)
    return min(1, (FORGIVEN + excused + held_up / 4) / (_doubtful(own) or 1))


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
