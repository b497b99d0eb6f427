"""Combines the members' log-odds into a score. It never changes their tables."""

import math
from collections.abc import Mapping
from typing import Any

from spamd.config.model import Kind
from spamd.labels import Label
from spamd.mail.features import Features
from spamd.model import tables
from spamd.model.member import Layout, Role, Tables, sigmoid
from spamd.model.member import Score as Score
from spamd.model.members import MEMBERS
from spamd.model.members.chi2 import Chi2, log_odds_of
from spamd.model.readiness import shortfall

#: The regressions' log-odds are added though they see the same mail, which overstates them this many times.
TEMPERATURE = 2.12
CHI2_SHARE = 0.03
# Past this a score would round to 1, and lose its rank.
_MAX_LOG_ODDS = 30

# A pair is for ham and for spam. Sent mail is not received.
_TALLIES: Layout = [("lessons", "<i8", (2,)), ("received", "<i8", (2,))]
LAYOUT = tables.joined({"model": _TALLIES} | {one.name: one.layout for one in MEMBERS})


class Scorer:
    SIZE = LAYOUT.itemsize

    def __init__(self, buffer: Any, learning: Mapping[str, Tables] | None = None) -> None:
        views, learning = tables.views(buffer, LAYOUT), learning or {}
        self.tables = views["model"]
        self.members = {
            one.name: one({**views[one.name], **learning.get(one.name, {})})
            for one in sorted(MEMBERS, key=lambda one: one.role.value)
        }
        chi2 = self.members[Chi2.name]
        assert isinstance(chi2, Chi2)
        self.chi2 = chi2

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
        return not shortfall(self.received)

    def score(self, features: Features, kind: Kind) -> Score:
        chi2, fewest = self.chi2.probability(features), min(self.tables["received"].tolist())
        confidence = (fewest + 16) / (fewest + 24) / TEMPERATURE
        shares, total, rejectable = {}, 0.0, True
        for name, member in self.members.items():
            share = CHI2_SHARE * log_odds_of(chi2) if member is self.chi2 else member.log_odds(features)
            if member.role is Role.CALIBRATED and member is not self.chi2:
                share *= confidence
            if member.role is not Role.OVERRULES:
                total += share
            elif share:
                bounded = (max if share > 0 else min)(total, share + total / 1000)
                share, total, rejectable = bounded - total, bounded, bounded == total
            shares[name] = share
        value = chi2 if kind is Kind.CHI2 else _squash(total)
        rejectable |= kind is Kind.CHI2
        return Score(value, chi2, _squash(shares["logistic"]), self.trained, rejectable, shares)


def _squash(log_odds: float) -> float:
    return sigmoid(_MAX_LOG_ODDS * math.tanh(log_odds / _MAX_LOG_ODDS))
