"""Makes impersonation spam whatever its text says, since such fraud is written to look like good mail."""

from spamd.mail.features import Features
from spamd.model import sender_checks
from spamd.model.member import Role
from spamd.model.sender_checks import DECISIVE, IMPERSONATION


class Impersonation(sender_checks.CheckWeights):
    name = "impersonation"
    role = Role.OVERRULES
    checks = IMPERSONATION
    least_weight = DECISIVE

    def log_odds(self, features: Features) -> float:
        strongest = max(map(self.weight, self.found(features)), default=0.0) if features.delivery else 0.0
        return strongest if strongest > self.least_weight else 0.0
