"""The one path from a message to its decision, for the gateways, the commands and the lab.

It has two steps. `read` is the slow one, and depends on nothing learned. `decide` can be repeated.
"""

from typing import NamedTuple

from msgspec.structs import replace

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.filter import verdicts
from spamd.filter.decision import Action, Decision
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import NOTHING_KNOWN, Knowledge
from spamd.filter.rules import by_rule
from spamd.filter.samples import sample_of
from spamd.mail.features import Features, features
from spamd.mail.parse import Mail, parse
from spamd.model.evidence import reasons
from spamd.model.members.correspondents import Correspondents
from spamd.model.scorer import Score, Scorer
from spamd.senders.assessment import assess
from spamd.senders.authentication import UNCHECKED, Authentication
from spamd.senders.reported import with_reported

#: Clues each way, for a client that asks why.
_EXPLAINED = 10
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
    #: What the score was made from. None for outgoing mail.
    features: Features | None = None
    #: The list entry or preference that decided, in words.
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
    return reading_of(parse(raw), results)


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
    mail, found, kind = reading.mail, reading.features, settings.model.kind
    score = scorer.score(found, kind, settings.thresholds) if scorer else None
    decision, rule = by_rule(mail, envelope, settings, knowledge)
    sample = None
    if not decision:
        if not (scorer and score):
            raise SpamdError("no model has been loaded yet: see the trainer's failures in this log")
        decision = verdicts.by_score(score, found, envelope, scorer, settings)
        sample = sample_of(mail, reading.authentication, envelope, score, decision, settings)
    if envelope.outgoing:
        return Screening(
            mail, score, replace(decision, action=_outgoing_action(envelope, settings, knowledge))
        )
    if scorer and envelope.explain:
        decision = replace(decision, reasons=tuple(reasons(scorer, mail, found, kind, _EXPLAINED, score)))
    return Screening(mail, score, decision, sample, found, rule)


def _assessed(reading: Reading, scorer: Scorer | None, settings: Settings, knowledge: Knowledge) -> Reading:
    mail, found, results = reading

    def is_correspondent() -> bool:
        return bool(scorer and scorer.members[Correspondents.name].log_odds(found))

    if delivery := assess(mail, results, knowledge.standing, settings.site, is_correspondent):
        return Reading(replace(mail, delivery=delivery), found._replace(delivery=delivery), results)
    return reading


def _outgoing_action(envelope: Envelope, settings: Settings, knowledge: Knowledge) -> Action:
    hijacked = settings.outgoing.defer and envelope.login in knowledge.abusers
    return Action.DEFER if hijacked and not settings.daemon.dry_run else Action.PASS
