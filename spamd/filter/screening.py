"""The one path from a message to its decision, for the gateways, the commands and the lab.

It has two steps. `read` is the slow one, and depends on nothing learned. `decide` can be repeated.
"""

from typing import NamedTuple

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.filter.decision import Decision, action
from spamd.filter.envelope import Envelope
from spamd.filter.exemptions import is_exempt, may_reject
from spamd.filter.knowledge import NOTHING_KNOWN, Knowledge
from spamd.labels import DecidedBy, Verdict
from spamd.mail.features import Features, features
from spamd.mail.parse import Mail, parse
from spamd.model.evidence import evidence
from spamd.model.scorer import Score, Scorer
from spamd.model.verdict import verdict_of

_REASONS = 10


class Reading(NamedTuple):
    mail: Mail
    features: Features


class Screening(NamedTuple):
    mail: Mail
    #: The model's, with each member's share, even where something else decided. None with no model.
    score: Score | None
    decision: Decision
    #: What to learn as a spam sample, where the sender checks or a trap address prove the mail to be spam.
    sample: Mail | None = None


def screen(
    raw: bytes,
    envelope: Envelope,
    scorer: Scorer | None,
    settings: Settings,
    knowledge: Knowledge = NOTHING_KNOWN,
) -> Screening:
    return decide(read(raw, settings), envelope, scorer, settings, knowledge)


def read(raw: bytes, settings: Settings) -> Reading:
    return reading_of(parse(raw, settings.site.authserv_ids))


def reading_of(mail: Mail) -> Reading:
    return Reading(mail, features(mail))


def decide(
    reading: Reading,
    envelope: Envelope,
    scorer: Scorer | None,
    settings: Settings,
    knowledge: Knowledge = NOTHING_KNOWN,
) -> Screening:
    mail, required = reading.mail, settings.thresholds.spam
    score = scorer.score(reading.features, settings.model.kind) if scorer else None
    exempt = is_exempt(mail, envelope, settings.exempt)
    if mail.gtube:
        reject = not exempt and may_reject(1.0, envelope, settings)
        decision = Decision(Verdict.SPAM, action(settings, reject), required, 1.0, 1.0, (), DecidedBy.GTUBE)
    elif exempt:
        decision = Decision(Verdict.ALLOWED, action(settings), required, decided_by=DecidedBy.EXEMPT)
    elif scorer and score:
        reasons = evidence(scorer, mail, settings.model.kind, _REASONS) if envelope.explain else ()
        decision = _by_score(score, tuple(reasons), envelope, settings)
    else:
        raise SpamdError("no model has been loaded yet: see the trainer's failures in this log")
    return Screening(mail, score, decision)


def _by_score(
    score: Score, reasons: tuple[tuple[str, str, float], ...], envelope: Envelope, settings: Settings
) -> Decision:
    verdict = verdict_of(score, settings.thresholds)
    reject = verdict is Verdict.SPAM and score.rejectable and may_reject(score.value, envelope, settings)
    decided_by = DecidedBy.SCORE if score.rejectable else DecidedBy.CORRECTION
    return Decision(
        verdict,
        action(settings, reject),
        settings.thresholds.spam,
        score.value,
        score.chi2,
        reasons,
        decided_by,
    )
