"""Makes the history's record of one message. It holds no body text, and of outgoing mail no subject."""

from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parseaddr

from spamd.config import Settings
from spamd.filter.decision import Decision
from spamd.filter.envelope import Envelope
from spamd.filter.screening import Screening
from spamd.filter.verdicts import without_checks
from spamd.mail import headers
from spamd.mail.addresses import bare
from spamd.mail.fields import MAX_FIELD
from spamd.mail.identity import digest
from spamd.mail.marks import other_verdict
from spamd.mail.parse import Mail
from spamd.model.evidence import reasons
from spamd.model.member import Evidence
from spamd.model.scorer import Scorer
from spamd.store.history.record import Record

#: The queue id of `spamd doctor`'s messages. The MTA gives queue ids, so no outside sender can choose it.
TEST_QUEUE_ID = "doctor"
#: Postfix takes no more for one message.
MAX_RECIPIENTS = 1000
#: The most that are kept for spam, and against it.
_CLUES = 3
#: Under this score, with and without the sender checks, no clues are kept. They cost as much as the score.
_CLEARLY_GOOD = 0.05


def is_test(envelope: Envelope) -> bool:
    """Such a message is not recorded, and not counted."""
    return envelope.queue_id == TEST_QUEUE_ID


def record_of(
    raw: bytes, envelope: Envelope, screening: Screening, settings: Settings, scorer: Scorer | None = None
) -> Record:
    """With the scorer that gave the score, the record has its reasons."""
    mail, score, found = screening.mail, screening.score, screening.features
    record = _record(raw, envelope, mail, screening.decision, settings)
    record.score, record.rule = screening.decision.score, screening.rule
    if envelope.outgoing:
        return record
    record.other_filter, record.other_spam = other_verdict(raw) or ("", None)
    if score and found and settings.history.enabled:
        record.signature = found.signature
        record.shares = {name: _rounded(share) for name, share in score.shares.items() if share}
        if scorer and max(score.value, without_checks(score, settings)) >= _CLEARLY_GOOD:
            clues = reasons(scorer, mail, found, settings.model.kind, _CLUES, score)
            record.reasons = _without_body(clues, mail, settings)
    return record


def record_of_failure(raw: bytes, envelope: Envelope, decision: Decision, settings: Settings) -> Record:
    """For a message that no worker scored. It is not parsed again, since that may be what failed."""
    head = headers.header(raw)
    sender, subject = (headers.value(head, name)[:MAX_FIELD] for name in ("from", "subject"))
    return _record(raw, envelope, Mail(parseaddr(sender)[1].lower(), subject), decision, settings)


def _without_body(clues: Sequence[Evidence], mail: Mail, settings: Settings) -> tuple[Evidence, ...]:
    """Of words that are quoted, only those of the header are kept. The others' weights are added up."""
    header = (
        " ".join((mail.subject, *mail.fields.values())).lower() if clues and settings.history.subjects else ""
    )
    kept, withheld = [], 0.0
    for kind, text, weight in clues:
        if kind == "word" or (kind in ("title", "header") and text not in header):
            withheld += weight
        else:
            kept.append(Evidence(kind, text[:80], _rounded(weight)))
    if withheld:
        kept.append(Evidence("text", "words of the message, which are not kept", _rounded(withheld)))
    return tuple(sorted(kept, key=lambda clue: -clue.weight))


def _rounded(weight: float) -> float:
    """`round(weight, 2)` goes by way of decimal text, which takes several times as long."""
    return round(weight * 100) / 100


def _record(raw: bytes, envelope: Envelope, mail: Mail, decision: Decision, settings: Settings) -> Record:
    message_id = mail.fields.get("message-id") or headers.value(headers.header(raw), "message-id")
    return Record(
        time=datetime.now(UTC),
        verdict=decision.verdict,
        decided_by=decision.decided_by,
        required=decision.required,
        action=decision.action,
        queue_id=envelope.queue_id or "",
        client=envelope.client or "",
        helo=(envelope.helo or "")[:MAX_FIELD],
        login=(envelope.login or "")[:MAX_FIELD],
        outgoing=envelope.outgoing,
        mail_from=bare(envelope.sender or "")[:MAX_FIELD],
        recipients=tuple(bare(to)[:MAX_FIELD] for to in envelope.recipients[:MAX_RECIPIENTS]),
        sender=mail.sender,
        subject=mail.subject if settings.history.subjects and not envelope.outgoing else "",
        message_id=message_id.strip("<> ")[:MAX_FIELD],
        digest=digest(raw),
        delivery=mail.delivery,
        automatic=mail.fields.get("auto-submitted", "").lower().startswith("auto"),
    )
