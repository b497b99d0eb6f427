"""The one path from a message to its decision, for the gateways, the commands and the lab.

It has two steps. `read` is the slow one, and depends on nothing learned. `decide` can be repeated.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.filter import verdicts
from spamd.filter.decision import Action, Decision, action
from spamd.filter.envelope import Envelope
from spamd.filter.exemptions import is_exempt, may_reject
from spamd.filter.knowledge import NOTHING_KNOWN, Knowledge
from spamd.filter.samples import is_for_traps, sample_of
from spamd.labels import DecidedBy, Verdict
from spamd.mail.features import Features, features
from spamd.mail.parse import Mail, parse
from spamd.model.evidence import evidence
from spamd.model.member import Evidence
from spamd.model.members.correspondents import Correspondents
from spamd.model.scorer import Score, Scorer
from spamd.senders.assessment import assess
from spamd.senders.authentication import UNCHECKED, Authentication
from spamd.senders.reported import with_reported

_REASONS = 10
#: A trained model must give a sample at least this score by its text alone. Most missed spam does.
_DOUBTFUL = 0.2
_FROM_A_FILE = Envelope()


class Reading(NamedTuple):
    mail: Mail
    features: Features
    #: Our own results, with those of the site's verifier.
    authentication: Authentication = UNCHECKED


class Screening(NamedTuple):
    mail: Mail
    #: The model's, with each member's share, even where something else decided. None with no model.
    score: Score | None
    decision: Decision
    #: What to learn as a spam sample, where the sender checks or a trap address prove the mail to be spam.
    sample: Mail | None = None
    #: These three are for the history. `rule` is the list entry or preference that decided, in words.
    signature: bytes = b""
    reasons: Sequence[Evidence] = ()
    rule: str = ""


def screen(
    raw: bytes,
    envelope: Envelope,
    scorer: Scorer | None,
    settings: Settings,
    knowledge: Knowledge = NOTHING_KNOWN,
) -> Screening:
    return decide(read(raw, settings, envelope), envelope, scorer, settings, knowledge)


def read(raw: bytes, settings: Settings, envelope: Envelope = _FROM_A_FILE) -> Reading:
    results = with_reported(envelope.authentication, raw, settings.site, envelope.own_received)
    return reading_of(parse(raw, settings.site.authserv_ids), results)


def reading_of(mail: Mail, authentication: Authentication = UNCHECKED) -> Reading:
    return Reading(mail, features(mail), authentication)


def decide(
    reading: Reading,
    envelope: Envelope,
    scorer: Scorer | None,
    settings: Settings,
    knowledge: Knowledge = NOTHING_KNOWN,
) -> Screening:
    """The first that applies decides: GTUBE, the postmaster's entries, the recipient's moves, the score."""
    if not (envelope.outgoing or reading.mail.delivery):
        reading = _assessed(reading, scorer, settings, knowledge)
    score = scorer.score(reading.features, settings.model.kind) if scorer else None
    decision = _by_rule(reading.mail, envelope, settings, knowledge)
    sample = None
    if not decision:
        if not (scorer and score):
            raise SpamdError("no model has been loaded yet: see the trainer's failures in this log")
        decision = _by_score(reading, envelope, scorer, score, settings)
        sample = _sample(reading, envelope, score, decision, settings)
    if envelope.outgoing:
        defer = (
            settings.outgoing.defer and envelope.login in knowledge.abusers and not settings.daemon.dry_run
        )
        return Screening(
            reading.mail, score, replace(decision, action=Action.DEFER if defer else Action.PASS)
        )
    return Screening(reading.mail, score, decision, sample, reading.features.signature)


def _assessed(reading: Reading, scorer: Scorer | None, settings: Settings, knowledge: Knowledge) -> Reading:
    mail, found, results = reading

    def is_correspondent() -> bool:
        return bool(scorer and scorer.members[Correspondents.name].log_odds(found))

    if delivery := assess(mail, results, knowledge.standing, settings.site, is_correspondent):
        return Reading(replace(mail, delivery=delivery), found._replace(delivery=delivery), results)
    return reading


def _by_rule(mail: Mail, envelope: Envelope, settings: Settings, knowledge: Knowledge) -> Decision | None:
    required = settings.thresholds.spam
    exempt = not envelope.outgoing and is_exempt(mail, envelope, settings.exempt)
    if mail.gtube:
        reject = not exempt and may_reject(1.0, envelope, settings)
        return Decision(Verdict.SPAM, action(settings, reject), required, 1.0, 1.0, (), DecidedBy.GTUBE)
    if exempt:
        return Decision(Verdict.ALLOWED, action(settings), required, decided_by=DecidedBy.EXEMPT)
    return None


def _by_score(
    reading: Reading, envelope: Envelope, scorer: Scorer, score: Score, settings: Settings
) -> Decision:
    verdict, value, decided_by = verdicts.by_score(score, reading.features, scorer, settings)
    reject = (
        verdict is Verdict.SPAM and decided_by is DecidedBy.SCORE and may_reject(value, envelope, settings)
    )
    reasons = tuple(evidence(scorer, reading.mail, settings.model.kind, _REASONS)) if envelope.explain else ()
    return Decision(
        verdict, action(settings, reject), settings.thresholds.spam, value, score.chi2, reasons, decided_by
    )


def _sample(
    reading: Reading, envelope: Envelope, score: Score, decision: Decision, settings: Settings
) -> Mail | None:
    proven = decision.verdict is Verdict.SPAM and verdicts.is_proven(reading.features)
    if not (proven or is_for_traps(envelope, settings)):
        return None
    if score.trained and verdicts.without_checks(score, settings) < _DOUBTFUL:
        return None
    return sample_of(reading.mail, reading.authentication, settings)
