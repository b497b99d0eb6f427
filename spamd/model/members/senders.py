"""Adds up the sender checks, other than impersonation."""

from spamd.mail.features import Features
from spamd.model import sender_checks
from spamd.model.member import Role
from spamd.model.sender_checks import IMPERSONATION, Check


class Senders(sender_checks.CheckWeights):
    name = "senders"
    role = Role.ADDED
    checks = tuple(check for check in Check if check not in IMPERSONATION)

    def log_odds(self, features: Features) -> float:
        return sum(map(self.weight, self.found(features))) if features.delivery else 0.0
