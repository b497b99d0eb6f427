"""Names the words, traits and checks that weighed most in a score."""

from spamd.config.model import Kind
from spamd.mail.features import Features, features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence
from spamd.model.scorer import Scorer


def evidence(scorer: Scorer, mail: Mail, kind: Kind, limit: int) -> list[Evidence]:
    """At most `limit` clues each way, the spammiest first."""
    return reasons(scorer, mail, features(mail), kind, limit)


def reasons(scorer: Scorer, mail: Mail, found: Features, kind: Kind, limit: int) -> list[Evidence]:
    """The same, for a mail whose features are at hand."""
    if kind is Kind.CHI2:
        clues = list(scorer.chi2.evidence(mail, found))
    else:
        shares = scorer.score(found, kind).shares
        clues = [
            clue._replace(weight=clue.weight * shares[name] / (member.log_odds(found) or 1))
            for name, member in scorer.members.items()
            if member is not scorer.chi2
            for clue in member.evidence(mail, found)
        ]
    clues.sort(key=lambda clue: -clue.weight)
    return [one for one in clues[:limit] if one.weight > 0] + [
        one for one in clues[-limit:] if one.weight < 0
    ]
