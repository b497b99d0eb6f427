"""Names the words, traits and checks that weighed most in a score."""

from collections.abc import Iterable

from spamd.config.model import Kind
from spamd.kernels import search
from spamd.mail.features import Features, features
from spamd.mail.parse import Mail
from spamd.model.member import Evidence, Role, Score
from spamd.model.scorer import Scorer


def evidence(scorer: Scorer, mail: Mail, kind: Kind, limit: int) -> list[Evidence]:
    """At most `limit` clues each way, the spammiest first."""
    return reasons(scorer, mail, features(mail), kind, limit)


def reasons(
    scorer: Scorer, mail: Mail, found: Features, kind: Kind, limit: int, score: Score | None = None
) -> list[Evidence]:
    """The same, for a mail whose features are at hand, and perhaps its score."""
    weights, clues = bytearray(len(found.hashes)), []
    if kind is Kind.CHI2:
        scorer.chi2.probability(found, weights)
    else:
        score = score or scorer.score(found, kind)
        for calibrated, factor in zip(scorer.combiner.members, score.factors, strict=True):
            if factor:
                calibrated.credit(found, factor, weights)
                clues += _times(factor, calibrated.evidence(mail, found))
        for name, member in scorer.members.items():
            if member.role is not Role.CALIBRATED and (share := score.shares.get(name)):
                clues += _times(share / (member.log_odds(found) or share), member.evidence(mail, found))
    traits = list(found.traits)
    for weight, at, start, end in search.strongest(
        weights, found.hashes, found.origins, found.starts.opening, limit
    ):
        if at < found.starts.header:
            name = traits[at]
            clues.append(Evidence("trait", f"{name}: {_readable(found.traits[name])}", weight))
        else:
            where = "header" if at < found.starts.title else "title" if at < found.starts.text else "word"
            clues.append(Evidence(where, found.text[start:end].decode(errors="ignore"), weight))
    clues.sort(key=lambda clue: -clue.weight)
    return [one for one in clues[:limit] if one.weight > 0] + [
        one for one in clues[-limit:] if one.weight < 0
    ]


def _times(factor: float, clues: Iterable[Evidence]) -> list[Evidence]:
    return [Evidence(kind, text, weight * factor) for kind, text, weight in clues]


def _readable(value: object) -> str:
    match value:
        case tuple():
            return ", ".join(map(_readable, value))
        case bool():
            return "yes" if value else "no"
        case None | "" | b"":
            return "none"
    return value.decode() if isinstance(value, bytes) else str(value)
