"""Names what weighed most in a score."""

from typing import NamedTuple

from spamd.config.model import Kind
from spamd.mail.features import features
from spamd.mail.parse import Mail
from spamd.model.scorer import Scorer


class Evidence(NamedTuple):
    kind: str
    text: str
    weight: float


def evidence(scorer: Scorer, mail: Mail, kind: Kind, limit: int) -> list[Evidence]:
    """At most `limit` clues each way, the spammiest first."""
    words = dict.fromkeys(mail.text.lower().split())
    clues = [Evidence("word", w, scorer.score(features(Mail(text=w)), kind).logistic - 0.5) for w in words]
    clues.sort(key=lambda clue: -clue.weight)
    return [c for c in clues[:limit] if c.weight > 0] + [c for c in clues[-limit:] if c.weight < 0]
