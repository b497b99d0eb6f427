"""Counts users' opinions on mail that is alike, and decides which are taught, wait, or are held. No I/O."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import numpy as np

from spamd.labels import Label
from spamd.learning.backing import HALF, MASS_MOVE
from spamd.learning.shares import CONFIRMED, Shares
from spamd.learning.trust import TRUSTED, trust
from spamd.mail import signature
from spamd.store.opinions import Reason, State, StoredOpinion
from spamd.store.votes import OPPOSITE

MASS_MOVE_WITHIN = timedelta(days=1)
#: A mass move may be seen in parts. What was taught this shortly before it showed is part of it.
MASS_MOVE_BEGAN = timedelta(hours=1)


class Counting:
    """It is given the site's recent opinions, and changes their states."""

    def __init__(self, opinions: Sequence[StoredOpinion], accounts: Collection[str], now: datetime) -> None:
        self._dropped = [one for one in opinions if one.state is State.DROPPED]
        self._opinions = [one for one in opinions if one.weight and one.state is not State.DROPPED]
        self._accounts, self._now = accounts, now
        signatures = b"".join(one.signature for one in self._opinions)
        self._signatures = np.frombuffer(signatures, np.uint8).reshape(-1, signature.SIZE)
        self._senders = np.array([one.sender for one in self._opinions], np.int64)
        self._likes: dict[StoredOpinion, list[StoredOpinion]] = {}

    def decide(self, new: Sequence[StoredOpinion], moves: Collection[StoredOpinion]) -> None:
        """`new` are one user's, of one label. Only `moves` are worth a review: the others can only wait."""
        user, label = new[0].teacher, new[0].label
        if moves:
            self._hold_mass_move(user, label)
        self._weigh_again(user, label)
        self._dispute_rescues(new)
        shares = Shares(label, self._opinions, self._accounts, self._now)
        for one in sorted(new, key=lambda one: (one.surprise, one.digest)):
            if one.state is State.WAITING and self._is_backed(one):
                if not (reason := shares.claim(one, self._backers(one))):
                    one.state = State.TAUGHT
                elif one in moves:
                    one.hold(reason)
        for one in self._with_likes(new):
            if one.state is not State.HELD and not self._wins(one):
                one.state = State.OUTVOTED
        for one in new:
            if one.state is State.TAUGHT:
                self._teach_backers(one)

    def _hold_mass_move(self, user: str, label: Label) -> None:
        since = self._now - MASS_MOVE_WITHIN
        today = [
            one for one in self._opinions if one.teacher == user and one.label is label and one.made > since
        ]
        if not _is_mass_move(today):
            return
        unconfirmed = [one for one in today if not self._is_confirmed(one)]
        if _is_mass_move(unconfirmed):
            for one in unconfirmed:
                if one.made > self._now - MASS_MOVE_BEGAN and one.state is not State.HELD:
                    one.hold(Reason.MASS_MOVE)
                    one.weight = min(one.weight, HALF)

    def _weigh_again(self, user: str, label: Label) -> None:
        """Trust is lost only after some wrong moves. What those taught, or backed, is then unlearned."""
        weight = trust(user, label, [*self._opinions, *self._dropped], len(self._accounts))
        if weight >= TRUSTED:
            return
        theirs = (one for one in self._opinions if one.teacher == user and one.label is label)
        overrated = [
            one
            for one in theirs
            if one.weight >= TRUSTED
            and one.surprise
            and one.state is not State.HELD
            and not self._is_confirmed(one)
        ]
        for one in overrated:
            one.weight = weight
        for one in self._with_likes(overrated):
            if one.state is State.TAUGHT and self._support(one) < one.need:
                one.state = State.WAITING

    def _dispute_rescues(self, new: Sequence[StoredOpinion]) -> None:
        """A rescue wins a tie with a report. It must cost as much trust, or its user could go on for ever."""
        for report in (one for one in new if one.label is Label.SPAM and one.weight >= 1):
            for one in self._like(report):
                if one.label is Label.HAM and one.teacher != report.teacher and one.surprise:
                    one.surprise = max(one.surprise, report.surprise)
                    self._weigh_again(one.teacher, Label.HAM)

    def _teach_backers(self, taught: StoredOpinion) -> None:
        """One from each user, or one backed move would let many past that user's share."""
        agreeing = [one for one in self._like(taught) if one.label is taught.label]
        heard = {one.teacher for one in (taught, *agreeing) if one.state is State.TAUGHT}
        for one in agreeing:
            if one.teacher not in heard and one.state is not State.HELD and self._is_backed(one):
                one.state = State.TAUGHT
                heard.add(one.teacher)

    def _is_backed(self, opinion: StoredOpinion) -> bool:
        return self._support(opinion) >= opinion.need and self._wins(opinion)

    def _is_confirmed(self, opinion: StoredOpinion) -> bool:
        return sum(self._backers(opinion).values()) >= CONFIRMED

    def _wins(self, opinion: StoredOpinion) -> bool:
        """Ham wins a tie."""
        lead = self._support(opinion) - sum(self._voters(opinion, OPPOSITE[opinion.label]).values())
        return lead > 0 or (lead == 0 and opinion.label is Label.HAM)

    def _support(self, opinion: StoredOpinion) -> float:
        return opinion.weight + sum(self._backers(opinion).values())

    def _backers(self, opinion: StoredOpinion) -> dict[str, float]:
        return self._voters(opinion, opinion.label)

    def _voters(self, opinion: StoredOpinion, label: Label) -> dict[str, float]:
        """The other users who give mail like it this label. Each counts once."""
        weights: dict[str, float] = {}
        for one in self._like(opinion):
            if one.label is label and one.teacher != opinion.teacher:
                weights[one.teacher] = max(one.weight, weights.get(one.teacher, 0))
        return weights

    def _with_likes(self, opinions: Sequence[StoredOpinion]) -> Collection[StoredOpinion]:
        return dict.fromkeys(like for one in opinions for like in (one, *self._like(one)))

    def _like(self, opinion: StoredOpinion) -> list[StoredOpinion]:
        if opinion not in self._likes:
            wording = np.frombuffer(opinion.signature, np.uint8)
            near = (self._signatures == wording).sum(1) >= signature.NEAR * signature.SIZE
            found = np.flatnonzero(near | (self._senders == opinion.sender)).tolist()
            candidates = (self._opinions[at] for at in found)
            self._likes[opinion] = [one for one in candidates if one is not opinion and _alike(one, opinion)]
        return self._likes[opinion]


def _is_mass_move(opinions: Sequence[StoredOpinion]) -> bool:
    return sum(one.surprise for one in opinions) >= MASS_MOVE


def _alike(one: StoredOpinion, other: StoredOpinion) -> bool:
    """A From can be forged, so the sender alone joins no reports. It does join rescues."""
    return (
        one.digest == other.digest
        or (one.label is other.label is Label.HAM and one.sender == other.sender)
        or signature.is_near_duplicate(one.signature, other.signature)
    )
