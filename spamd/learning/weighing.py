"""Weighs what one user did in one pass, against what the site knows and what others have said.

Where the site has only one user, all that they mean is taught.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from sqlalchemy import Connection

from spamd.labels import CORRECTIONS, Label
from spamd.learning import backing, circumstances, holding
from spamd.learning.counting import Counting
from spamd.learning.opinion import ODDITIES, Hint, Opinion
from spamd.learning.trust import TRUSTED, trust
from spamd.mail.features import correspondent, features
from spamd.mail.mailing_lists import is_newsletter
from spamd.store import opinions as stored_opinions
from spamd.store import registers, selection, watching
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from spamd.store.opinions import State, StoredOpinion
from spamd.store.votes import OPPOSITE, RANKS, StoredVote

#: So many of the other users' newest opinions are compared with a new one. It bounds the time.
COMPARED = 5000
#: With fewer spam lessons than this, the model cannot judge what lay in Junk before it came.
EXPERIENCED = 200

_changeable = attrgetter("state", "weight", "surprise")


class Weighing:
    """Use it once, inside a write transaction."""

    def __init__(self, database: Database, connection: Connection, user: str, now: datetime) -> None:
        self._database, self._connection, self._user, self._now = database, connection, user, now
        self._own = {(one.digest, one.label): one for one in stored_opinions.by_user(connection, user)}
        #: The opinions that are the user's own doing.
        self.meant: list[Opinion] = []
        #: The opposite opinions that those replace, by digest. Of an old one, only its vote is left.
        self._taken_back: dict[bytes, StoredOpinion | StoredVote] = {}

    @property
    def reversed_moves(self) -> set[bytes]:
        """Mail that was only found in Junk is rescued, not moved back."""
        return {digest for digest, undone in self._taken_back.items() if undone.source in CORRECTIONS}

    def worth_learning(self, samples: Sequence[Opinion]) -> list[Opinion]:
        """Of kept mail. A user who is often wrong keeps spam too, and nobody has vouched for a sample."""
        if not samples or not all(map(self._is_trusted, Label)):
            return []
        judged = {digest for digest, _ in self._own}
        return [one for one in samples if one.digest not in judged]

    def weigh(self, opinions: Sequence[Opinion]) -> dict[StoredOpinion, State | None]:
        """Return each opinion that is new or has changed, with its state before."""
        self._take_back([one for one in opinions if one.hint not in ODDITIES])
        odd = [one for one in opinions if one.hint in ODDITIES]
        fresh = [one for one in (*self.meant, *odd) if one.teaches and self._is_news(one)]
        new = dict(zip(self._weighed(fresh), fresh, strict=True))
        holding.hold_oddities(new, self._own.values())
        if restored := registers.get_time(self._connection, "restored"):
            holding.hold_repeats(new, self._own.values(), restored, self._now)
        for one in new:
            self._own.pop((one.digest, one.label), None)
        return dict.fromkeys(new) | self._decide(new)

    def _take_back(self, opinions: Sequence[Opinion]) -> None:
        votes = selection.votes_of(self._connection, self._user, [one.digest for one in opinions])
        gone = []
        for one in opinions:
            key, vote = (one.digest, OPPOSITE[one.label]), votes.get(one.digest)
            # A sample of kept mail is no move of the user's. It goes when this opinion is settled.
            if vote and vote.label is Label.HAM and vote.source not in CORRECTIONS:
                vote = None
            said = self._own.get(key)
            earlier = said if said and said.weight else vote if vote and vote.label is not one.label else None
            if earlier and RANKS[earlier.source] > RANKS[one.source]:
                continue
            self.meant.append(one)
            if earlier:
                self._taken_back[one.digest] = earlier
            if said:
                gone.append(self._own.pop(key))
        stored_opinions.remove(self._connection, gone)
        Ledger(self._database).withdraw_all([(self._user, digest) for digest in self._taken_back])

    def _is_news(self, opinion: Opinion) -> bool:
        said = self._own.get((opinion.digest, opinion.label))
        if not said or opinion.hint in ODDITIES:
            return not said
        firmer = said.state is State.WAITING and said.weight < backing.WEIGHTS[opinion.hint]
        void = not said.weight or said.state is State.DROPPED
        return void or firmer or RANKS[opinion.source] > RANKS[said.source]

    def _weighed(self, opinions: Sequence[Opinion]) -> Iterator[StoredOpinion]:
        wanted = circumstances.wanted(self._connection, {one.digest: one.mail for one in opinions})
        labels, accounts = {one.label for one in opinions}, len(self._accounts)
        trusted = {label: trust(self._user, label, self._earlier(), accounts) for label in labels}
        first_sight = any(one.hint is Hint.FIRST_SIGHT for one in opinions)
        novice = first_sight and Ledger(self._database).counts()[Label.SPAM] < EXPERIENCED
        for one in opinions:
            score = None if novice and one.hint is Hint.FIRST_SIGHT else one.score
            found, undone = features(one.mail), self._taken_back.get(one.digest)
            if isinstance(undone, StoredOpinion):  # The model may have learned it since.
                score = undone.score
            known = backing.Circumstances(
                score,
                wanted[one.digest],
                circumstances.is_suspect(one.mail),
                circumstances.harmlessness(one.mail, found.signs),
                is_newsletter(one.mail),
                one.hint,
                _was_lesson(undone),
            )
            yield StoredOpinion(
                one.digest,
                self._user,
                one.label,
                one.source,
                self._now,
                one.arrived,
                correspondent(one.mail.sender),
                found.signature,
                score,
                trusted[one.label] * backing.WEIGHTS.get(one.hint, 0),
                *backing.stance(one.label, known, self._database.settings.thresholds, accounts),
            )

    def _decide(self, new: Mapping[StoredOpinion, Opinion]) -> dict[StoredOpinion, State]:
        """Return the earlier opinions that change with these, and their states before."""
        undecided = [one for one in new if one.state is State.WAITING]
        if len(self._accounts) == 1 or not undecided:
            for one in undecided:
                one.state = State.TAUGHT
            return {}
        before = {one: _changeable(one) for one in self._earlier()}
        counting = Counting([*before, *new], self._accounts, self._now)
        for label in Label:
            if some := [one for one in undecided if one.label is label]:
                counting.decide(some, moves={one for one in some if new[one].hint is None})
        return {one: was[0] for one, was in before.items() if _changeable(one) != was}

    def _is_trusted(self, label: Label) -> bool:
        """The others' opinions can only excuse the user, so they are seldom needed."""
        if trust(self._user, label, self._own.values(), accounts=1) >= TRUSTED or len(self._accounts) == 1:
            return True
        return trust(self._user, label, self._earlier(), len(self._accounts)) >= TRUSTED

    def _earlier(self) -> list[StoredOpinion]:
        return [*self._own.values(), *self._others]

    @cached_property
    def _accounts(self) -> set[str]:
        watched = {account.name for account in watching.account_states(self._database)}
        if self._user in watched:
            return watched
        return {*watched, self._user, *stored_opinions.tellers(self._connection)}

    @cached_property
    def _others(self) -> list[StoredOpinion]:
        return stored_opinions.by_others(self._connection, self._user, COMPARED)


def _was_lesson(undone: StoredOpinion | StoredVote | None) -> bool:
    if not undone or undone.source not in CORRECTIONS:
        return False
    return isinstance(undone, StoredVote) or undone.state is State.TAUGHT
