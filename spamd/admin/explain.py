"""Why one message gets its score."""

import msgspec

from spamd.config import Settings
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import NOTHING_KNOWN, Knowledge
from spamd.filter.screening import screen
from spamd.labels import DecidedBy, Label, Verdict
from spamd.mail.charsets import decode_words
from spamd.mail.headers import header
from spamd.mail.parse import Mail
from spamd.mail.part import Part
from spamd.model.evidence import evidence
from spamd.model.scorer import Scorer

NOTES = {
    DecidedBy.GTUBE: "It holds the GTUBE test string, which is always spam.",
    DecidedBy.EXEMPT: "Its sender is in `exempt.senders`, so it is allowed whatever its score.",
    DecidedBy.LIST: "An allow or block entry decided: {rule}.",
    DecidedBy.PREFERENCE: "The recipient's own moves decided: {rule}.",
    DecidedBy.SENDER_CHECKS: "The sender checks decided.",
    DecidedBy.CORRECTION: "It is nearly the same as a message that was corrected. "
    "That alone never causes a reject.",
}


class Clue(msgspec.Struct, frozen=True):
    kind: str
    text: str
    weight: float


class Read(msgspec.Struct, frozen=True):
    """What was read of a message. `mail.parse.Mail` describes each field."""

    text: str
    links: tuple[str, ...]
    attachments: tuple[str, ...]
    carried: tuple[str, ...]
    hidden: int
    deceptive_links: int
    oddities: tuple[str, ...]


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
    #: What each member of the model added to the log-odds.
    shares: dict[str, float]
    read: Read


def explain_message(
    raw: bytes, scorer: Scorer, settings: Settings, limit: int, knowledge: Knowledge = NOTHING_KNOWN
) -> Explanation:
    screening = screen(raw, Envelope(), scorer, settings, knowledge)
    mail, score, decision = screening.mail, screening.score, screening.decision
    note = NOTES.get(decision.decided_by)
    assert score
    kind = settings.model.kind
    return Explanation(
        sender=mail.sender,
        subject=" ".join(decode_words(Part(header(raw)).value(b"subject")).split()),
        verdict=decision.verdict,
        score=decision.score,
        required=decision.required,
        model=kind,
        chi2=score.chi2,
        logistic=score.logistic,
        lessons=scorer.lessons,
        note=note and note.format(rule=screening.rule),
        evidence=[Clue(one.kind, one.text, one.weight) for one in evidence(scorer, mail, kind, limit)],
        shares=dict(score.shares),
        read=_read(mail),
    )


def _read(mail: Mail) -> Read:
    """Of a delivery report, with the mail that it returns."""
    both = [mail, mail.returned] if mail.returned else [mail]
    text = " ".join(one.text for one in both if one.text)
    links = tuple(dict.fromkeys(link for one in both for link in one.links))
    return Read(text, links, mail.attachments, mail.carried, mail.hidden, mail.deceptive_links, mail.oddities)
