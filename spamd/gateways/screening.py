"""The one path from a message to its verdict, which every gateway shares. It does no I/O."""

from collections.abc import Callable, Iterable
from enum import StrEnum

import msgspec

from spamd.config import Settings
from spamd.config.daemon import Exempt
from spamd.errors import SpamdError
from spamd.labels import Category
from spamd.mail.features import features
from spamd.mail.headers import FLAG, STATUS
from spamd.mail.parse import Mail, parse
from spamd.model.evidence import evidence
from spamd.model.scorer import Scorer
from spamd.model.verdict import categorise

#: Seconds that a gateway gives mail in flight to finish, once it is told to stop.
GRACE = 20
#: The SMTP reply for Action.REJECT: code, enhanced code and text.
REJECTION = ("550", "5.7.1", "Message rejected as spam")

_ALWAYS_REACHABLE = ("postmaster", "abuse")
_REASONS = 10


class Envelope(msgspec.Struct, frozen=True, array_like=True):
    """What a gateway knows beside the message."""

    #: Addresses, with or without angle brackets.
    recipients: tuple[str, ...] = ()
    #: The IP address that the MTA got the message from.
    client: str | None = None
    queue_id: str | None = None
    #: Whether the verdict should carry its reasons.
    explain: bool = False
    #: False where a refusal would become a bounce, or cannot be passed on.
    may_reject: bool = True


class Action(StrEnum):
    PASS = "pass"  # Change nothing: a dry run.
    TAG = "tag"
    REJECT = "reject"


class Verdict(msgspec.Struct, frozen=True, array_like=True):
    category: Category
    action: Action
    required: float
    score: float = 0.0
    chi2: float = 0.0
    #: Each has a kind, text from the mail, and a weight that is positive for spam.
    reasons: tuple[tuple[str, str, float], ...] = ()

    def headers(self) -> list[tuple[str, str]]:
        answer = "Yes" if self.category is Category.SPAM else "No"
        figures = f"score={self.score:.3f} required={self.required:.3f}"
        status = f"{answer}, {figures} verdict={self.category} chi2={self.chi2:.3f}"
        return [(FLAG, answer.upper()), (STATUS, status)]


#: What a gateway is given. It blocks until the deadline at most, is thread-safe, and never raises.
Screen = Callable[[bytes, Envelope], Verdict]


def judge(raw: bytes, envelope: Envelope, scorer: Scorer | None, settings: Settings) -> Verdict:
    mail = parse(raw, settings.site.authserv_ids)
    exempt = _is_exempt(mail, envelope, settings.exempt)
    if mail.gtube:
        action = _action(settings, reject=not exempt and _may_reject(1.0, envelope, settings))
        return Verdict(Category.SPAM, action, settings.thresholds.spam, 1.0, 1.0)
    if exempt:
        return without_score(Category.ALLOWED, settings)
    if scorer is None:
        raise SpamdError("no model has been loaded yet: see the trainer's failures in this log")
    score = scorer.score(features(mail), settings.model.kind)
    category = categorise(score, settings.thresholds)
    reject = category is Category.SPAM and score.rejectable and _may_reject(score.value, envelope, settings)
    found = evidence(scorer, mail, settings.model.kind, _REASONS) if envelope.explain else ()
    reasons = tuple((str(reason.kind), reason.text, reason.weight) for reason in found)
    return Verdict(
        category, _action(settings, reject), settings.thresholds.spam, score.value, score.chi2, reasons
    )


def without_score(category: Category, settings: Settings) -> Verdict:
    return Verdict(category, _action(settings, reject=False), settings.thresholds.spam)


def _action(settings: Settings, reject: bool) -> Action:
    if settings.daemon.dry_run:
        return Action.PASS
    return Action.REJECT if reject else Action.TAG


def _is_exempt(mail: Mail, envelope: Envelope, exempt: Exempt) -> bool:
    if envelope.client and any(network.holds(envelope.client) for network in exempt.networks):
        return True
    if exempt.senders and _listed(mail.sender, exempt.senders):
        domain = "." + mail.sender.rpartition("@")[2]
        if any(domain.endswith(f".{vouched}") for vouched in mail.vouched):
            return True
    wanted = exempt.recipients
    return bool(wanted and envelope.recipients) and all(_listed(to, wanted) for to in envelope.recipients)


def _may_reject(score: float, envelope: Envelope, settings: Settings) -> bool:
    """A reject is for every recipient, so one who must get all mail forbids it."""
    threshold = settings.thresholds.reject
    if threshold is None or score < threshold or not envelope.may_reject:
        return False
    return not any(
        _mailbox(to)[0] in _ALWAYS_REACHABLE or _listed(to, settings.exempt.recipients)
        for to in envelope.recipients
    )


def _listed(address: str, entries: Iterable[str]) -> bool:
    user, domain = _mailbox(address)
    names = (address.strip("<>").lower(), f"{user}@{domain}", f"@{domain}", domain)
    return any(entry.lower() in names for entry in entries)


def _mailbox(address: str) -> tuple[str, str]:
    """Return the user, without any +detail, and the domain."""
    user, _, domain = address.strip("<>").lower().partition("@")
    return user.strip('"').partition("+")[0], domain
