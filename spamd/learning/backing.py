"""What an opinion weighs, what backing it needs, and how much of a surprise it is. No I/O.

An ordinary move weighs 1. It is taught when the users who say the same of mail like it together weigh what
it needs. Its need and its surprise grow with the evidence against it.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from spamd.config.model import Thresholds
from spamd.labels import Label
from spamd.learning.opinion import Hint
from spamd.store.opinions import Reason, State, StoredOpinion


class Stance(NamedTuple):
    need: float
    surprise: float


class Signs(NamedTuple):
    """What is known of the mail."""

    #: None from an untrained model, which agrees with everyone.
    score: float | None
    #: How many signs there are that the site wants its sender's mail.
    wanted: int = 0
    #: It failed the sender checks.
    suspect: bool = False
    newsletter: bool = False
    hint: Hint | None = None
    #: The same user taught the opposite before.
    reverses: bool = False


#: How the model stands to an opinion, from for it to against it.
AGREES, UNSURE, DOUBTS, SURE = STANCES = Stance(0.5, 0), Stance(0.5, 0.1), Stance(1, 0.5), Stance(2, 1)
#: The model is sure of ham below the first score, and of spam from the second. On modern mail, 60 of 64
#: missed spams scored over the first, and 135 of 143 hams under it.
SURE_HAM, SURE_SPAM = 0.2, 0.99
#: What is left of a weight if a program may have done it, or it is part of a mass move.
HALF = 0.5
#: What is not listed weighs nothing.
WEIGHTS = {None: 1, Hint.KEPT_BY_HAND: 1, Hint.FIRST_SIGHT: 1, Hint.AUTOMATIC: HALF}
#: So much surprise from one user in a day is a mass move: ten moves against a model that is sure.
MASS_MOVE = 10
#: A newsletter that seems good needs this many times the reports.
TASTE = 2
#: Doubtful opinions that cost a user no weight. Four that held up earn one more.
FORGIVEN = 3


def stance(label: Label, signs: Signs, thresholds: Thresholds) -> Stance:
    score, report = signs.score, label is Label.SPAM
    if score is None:
        step = 0
    elif report:
        step = sum(score < bound for bound in (thresholds.spam, thresholds.unsure, SURE_HAM))
    else:
        step = sum(score >= bound for bound in (thresholds.unsure, thresholds.spam, SURE_SPAM))
        step = max(step, STANCES.index(DOUBTS) * signs.suspect)  # The score is without the sender checks.
    need, surprise = STANCES[step]
    # Suspect mail may be forged, so what the site thinks of its sender says nothing.
    wanted = 0 if signs.suspect else signs.wanted
    if signs.suspect if report else wanted:
        need = STANCES[max(step - 1, 0)].need
    elif wanted:
        need, surprise = max(need, 1 + wanted), SURE.surprise
    # That some are tired of a newsletter says little about it, and little about their care.
    if report and signs.newsletter:
        need, surprise = need * (TASTE if need >= SURE.need else 1), min(surprise, DOUBTS.surprise)
    if signs.hint is Hint.FIRST_SIGHT:  # It is months of moves, and has a bound of its own.
        surprise = 0
    elif signs.hint is Hint.AUTOMATIC:  # Another filter's daily haul is no mass move.
        surprise = min(surprise, UNSURE.surprise)
    return Stance(need, SURE.surprise if signs.reverses else surprise)


def credit(label: Label, record: Iterable[StoredOpinion]) -> float:
    """The weight of a user's next opinion, by how their earlier ones of that label held up.

    One against a sure model counts against them even if it was taught, or two users could back each other for
    ever. A mass move is one accident, however large.
    """
    held_up, doubted, accidents = 0, 0, set()
    for one in record:
        if one.label is not label or not one.weight:
            continue
        if one.reason is Reason.MASS_MOVE and one.state is not State.TAUGHT:
            accidents.add(one.made.date())
        elif one.surprise >= SURE.surprise or one.state in (State.OUTVOTED, State.DROPPED):
            doubted += 1
        elif one.surprise and one.state is State.TAUGHT:
            held_up += 1
    return min(1, (FORGIVEN + held_up / 4) / (doubted + FORGIVEN * len(accidents) or 1))


def is_suspect_after_restore(moves: Collection[StoredOpinion]) -> bool:
    """Their number counts too, since the model that scored them may be the one that they spoiled."""
    return len(moves) >= MASS_MOVE or sum(one.surprise for one in moves) > SURE.surprise
