"""Combines the members' log-odds into a score. It never changes their tables."""

import math
from collections.abc import Mapping
from typing import Any

from spamd.config.model import Kind, Thresholds
from spamd.labels import Label
from spamd.mail.features import Features
from spamd.model import combiner, tables
from spamd.model.member import Calibrated, Layout, Role, Tables, sigmoid
from spamd.model.member import Score as Score
from spamd.model.members import MEMBERS
from spamd.model.members.chi2 import Chi2
from spamd.model.readiness import MIN_LESSONS

# Past this a score would round to 1, and lose its rank.
_MAX_LOG_ODDS = 30

# A pair is for ham and for spam. Sent mail is not received.
_TALLIES: Layout = [("lessons", "<i8", (2,)), ("received", "<i8", (2,))]
_CALIBRATED = sum(one.role is Role.CALIBRATED for one in MEMBERS)
_DEFAULTS = Thresholds()
LAYOUT = tables.joined(
    {"model": _TALLIES, "combiner": combiner.layout(_CALIBRATED)} | {one.name: one.layout for one in MEMBERS}
)


class Scorer:
    SIZE = LAYOUT.itemsize

    def __init__(self, buffer: Any, learning: Mapping[str, Tables] | None = None) -> None:
        views, learning = tables.views(buffer, LAYOUT), learning or {}
        self.tables = views["model"]
        self.members = {one.name: one({**views[one.name], **learning.get(one.name, {})}) for one in MEMBERS}
        chi2 = self.members[Chi2.name]
        assert isinstance(chi2, Chi2)
        self.chi2 = chi2
        members = self.members.values()
        self.combiner = combiner.Combiner(
            views["combiner"], [one for one in members if isinstance(one, Calibrated)]
        )
        self._added = [one for one in members if one.role is Role.ADDED]
        #: By name, and the last decides: impersonation overrules a rescue.
        self._overruling = [one for one in members if one.role is Role.OVERRULES]

    @property
    def lessons(self) -> dict[Label, int]:
        ham, spam = self.tables["lessons"].tolist()
        return {Label.SPAM: spam, Label.HAM: ham}

    @property
    def received(self) -> dict[Label, int]:
        ham, spam = self.tables["received"].tolist()
        return {Label.SPAM: spam, Label.HAM: ham}

    @property
    def trained(self) -> bool:
        fewest: int = min(self.tables["received"].tolist())
        return fewest >= MIN_LESSONS

    def score(self, features: Features, kind: Kind, thresholds: Thresholds = _DEFAULTS) -> Score:
        shares, factors = self.combiner.shares(features)
        total = learned = sum(shares.values())
        for member in self._added:
            shares[member.name] = share = member.log_odds(features)
            total += share
        own = total
        for member in self._overruling:
            shares[member.name] = 0.0
            if bound := member.bound(features, thresholds):
                # A thousandth of the total keeps the rank among mail that is overruled alike.
                bounded = (max if bound > 0 else min)(total, bound + total / 1000)
                shares[member.name], total = bounded - total, bounded
        chi2 = self.chi2.probability(features)
        value, rejectable = (chi2, True) if kind is Kind.CHI2 else (_squash(total), total == own)
        return Score(value, chi2, _squash(learned), self.trained, rejectable, shares, factors)


def _squash(log_odds: float) -> float:
    return sigmoid(_MAX_LOG_ODDS * math.tanh(log_odds / _MAX_LOG_ODDS))
