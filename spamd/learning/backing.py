"""What an opinion weighs, what backing it needs, and how much of a surprise it is. No I/O.

An ordinary move weighs 1. It is taught when the users who say the same of mail like it together weigh what
it needs. Its need and its surprise grow with the evidence against it.
"""

from typing import NamedTuple

from spamd.config.model import Thresholds
from spamd.labels import Label
from spamd.learning.opinion import Hint


class Stance(NamedTuple):
    need: float
    surprise: float


class Wanted(NamedTuple):
    """The signs that the site wants a sender's mail."""

    signs: int = 0
    #: They rest on more than one user, who may have left spam in the Inbox.
    certain: bool = False


class Circumstances(NamedTuple):
    """What is known of the mail."""

    #: None from an untrained model, which agrees with everyone.
    score: float | None
    wanted: Wanted = Wanted()
    #: It failed the sender checks.
    suspect: bool = False
    #: How little it has of what spam needs, from 0 to 3.
    harmless: int = 0
    newsletter: bool = False
    hint: Hint | None = None
    #: The same user taught the opposite before.
    reverses: bool = False


#: How the model stands to an opinion, from for it to against it. These index the next two.
AGREES, UNSURE, DOUBTS, SURE = range(4)
SURPRISES = (0, 0.1, 0.5, 1)
NEEDS = (0.5, 0.5, 1, 2)
#: The model is sure of ham below the first score, and of spam from the second. On modern mail, 60 of 64
#: missed spams scored over the first, and 135 of 143 hams under it.
SURE_HAM, SURE_SPAM = 0.2, 0.99
#: What is left of a weight if a program may have done it, or it is part of a mass move.
HALF = 0.5
#: What is not listed weighs nothing.
WEIGHTS = {None: 1, Hint.KEPT_BY_HAND: 1, Hint.FIRST_SIGHT: 1, Hint.AUTOMATIC: HALF}
#: So much surprise from one user in a day is a mass move: ten moves against a model that is sure.
MASS_MOVE = 10


def stance(label: Label, known: Circumstances, thresholds: Thresholds, accounts: int) -> Stance:
    need, surprise = (
        _of_report(known, thresholds, accounts) if label is Label.SPAM else _of_rescue(known, thresholds)
    )
    if known.hint is Hint.FIRST_SIGHT:  # It is months of moves, and has a bound of its own.
        surprise = 0
    elif known.hint is Hint.AUTOMATIC:  # Another filter's daily haul is no mass move.
        surprise = min(surprise, SURPRISES[UNSURE])
    return Stance(need, SURPRISES[SURE] if known.reverses else surprise)


def _of_report(known: Circumstances, thresholds: Thresholds, accounts: int) -> Stance:
    wanted, certain = known.wanted
    score, bounds = known.score, (thresholds.spam, thresholds.unsure, SURE_HAM)
    model = AGREES if score is None else sum(score < bound for bound in bounds)
    if known.suspect:  # It may be forged, so what the site thinks of its sender says nothing.
        return Stance(NEEDS[max(model - 1, 0)], SURPRISES[model])
    # The model doubts all mail that is strange to it, so its doubt says less of mail that looks harmless.
    against = model and model + known.harmless
    need = NEEDS[min(against, SURE)]
    if wanted:
        need = max(need, 1) + wanted
    is_taste = known.newsletter and (wanted or against > SURE)
    if is_taste or (certain and model == SURE):
        need = max(need, accounts / 2)  # Fewer users have their preferences.
    model = SURE if wanted else model
    # To tire of a newsletter says little about a user's care.
    return Stance(need, SURPRISES[min(model, DOUBTS) if known.newsletter else model])


def _of_rescue(known: Circumstances, thresholds: Thresholds) -> Stance:
    score, bounds = known.score, (thresholds.unsure, thresholds.spam, SURE_SPAM)
    model = AGREES if score is None else sum(score >= bound for bound in bounds)
    if known.suspect:  # The score is without the sender checks.
        model = max(model, DOUBTS)
    vouched = bool(known.wanted.signs and not known.suspect)
    return Stance(NEEDS[max(model - vouched, 0)], SURPRISES[model])
