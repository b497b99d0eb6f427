"""Why one message gets its score."""

import msgspec

from spamd.config import Settings
from spamd.filter.envelope import Envelope
from spamd.filter.screening import screen
from spamd.labels import DecidedBy, Label, Verdict
from spamd.model.evidence import evidence
from spamd.model.scorer import Scorer

NOTES = {
    DecidedBy.GTUBE: "It holds the GTUBE test string, which is always spam.",
    DecidedBy.EXEMPT: "Its sender is in `exempt.senders`, so the daemon does not score it.",
    DecidedBy.CORRECTION: "It is nearly the same as a message that was corrected. "
    "That alone never causes a reject.",
}


class Clue(msgspec.Struct, frozen=True):
    kind: str
    text: str
    weight: float


class Explanation(msgspec.Struct, frozen=True):
    sender: str
    subject: str
    verdict: Verdict
    score: float
    required: float
    model: str
    chi2: float
    logistic: float
    lessons: dict[Label, int]
    #: Set when something other than the model decided.
    note: str | None
    evidence: list[Clue]


def explain_message(raw: bytes, scorer: Scorer, settings: Settings, limit: int) -> Explanation:
    mail, score, decision = screen(raw, Envelope(), scorer, settings)
    assert score
    kind = settings.model.kind
    return Explanation(
        sender=mail.sender,
        subject=mail.subject,
        verdict=decision.verdict,
        score=decision.score,
        required=decision.required,
        model=kind,
        chi2=score.chi2,
        logistic=score.logistic,
        lessons=scorer.lessons,
        note=NOTES.get(decision.decided_by),
        evidence=[Clue(one.kind, one.text, one.weight) for one in evidence(scorer, mail, kind, limit)],
    )
