import pytest

from spamd.config.loading import Origin
from spamd.filter import screening
from spamd.filter.decision import Action
from spamd.filter.envelope import Envelope
from spamd.labels import Label, Source, Verdict
from spamd.mail.features import features
from spamd.mail.parse import GTUBE, parse
from spamd.model.learner import Learner
from tests import samples

SPAM = samples.spam(100)
REJECTING = {"thresholds.reject": 0.9}
VOUCHED = b"Authentication-Results: %b; dkim=pass header.d=%b\r\n"


@pytest.fixture(scope="module")
def scorer():
    learner = Learner()
    for number in range(40):
        for label, write in ((Label.SPAM, samples.spam), (Label.HAM, samples.ham)):
            learner.learn(features(parse(write(number))), label, Source.POSTMASTER, seed=number)
    return learner.scorer


@pytest.fixture
def screen(scorer):
    def run(raw, settings, to=("<alice@example.org>",), scorer=scorer, **envelope):
        decision = screening.screen(
            raw, Envelope(to, **envelope), scorer, Origin(None, settings).load()
        ).decision
        return decision.verdict, decision.action

    return run


def test_spam_is_only_tagged_by_default(screen):
    assert screen(SPAM, {}) == (Verdict.SPAM, Action.TAG)
    assert screen(samples.ham(100), REJECTING) == (Verdict.HAM, Action.TAG)


def test_reject_has_a_threshold_of_its_own(screen):
    assert screen(SPAM, REJECTING) == (Verdict.SPAM, Action.REJECT)
    assert screen(SPAM, {"thresholds.reject": 1}) == (Verdict.SPAM, Action.TAG)
    assert screen(SPAM, REJECTING, may_reject=False) == (Verdict.SPAM, Action.TAG)


@pytest.mark.parametrize("to", ["<Postmaster>", "<abuse+x@example.org>", "<sales@example.org>"])
def test_mail_that_is_also_for_someone_who_gets_everything_is_never_rejected(screen, to):
    settings = REJECTING | {"exempt.recipients": ["sales@example.org"]}
    assert screen(SPAM, settings, to=("<alice@example.org>", to)) == (Verdict.SPAM, Action.TAG)


def test_a_dry_run_changes_nothing(screen):
    assert screen(SPAM, REJECTING | {"daemon.dry_run": True}) == (Verdict.SPAM, Action.PASS)


def test_too_few_lessons_give_no_guess(screen):
    assert screen(SPAM, REJECTING, scorer=Learner().scorer) == (Verdict.UNTRAINED, Action.TAG)


def test_gtube_is_spam_even_with_no_model(screen):
    assert screen(samples.message("a@example.net", "test", GTUBE), {}, scorer=None)[0] is Verdict.SPAM


@pytest.mark.parametrize(
    ("client", "verdict"),
    [("192.0.2.9", "allowed"), ("::ffff:192.0.2.9", "allowed"), ("192.0.3.9", "spam"), ("unknown", "spam")],
)
def test_exempt_networks(screen, client, verdict):
    assert screen(SPAM, {"exempt.networks": ["192.0.2.0/24"]}, client=client)[0] == verdict


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [("Alice@example.org", "allowed"), ("example.org", "allowed"), ("bob@example.org", "spam")],
)
def test_exempt_recipients(screen, entry, verdict):
    assert screen(SPAM, {"exempt.recipients": [entry]})[0] == verdict


@pytest.mark.parametrize(
    ("header", "verdict"),
    [
        (VOUCHED % (b"mx.example.org", b"deals.example"), "allowed"),
        (VOUCHED % (b"mx.example.org", b"other.example"), "spam"),
        (VOUCHED % (b"mx.example.net", b"deals.example"), "spam"),
        (b"", "spam"),
    ],
)
def test_a_sender_is_exempt_only_if_the_site_vouches_for_it(screen, header, verdict):
    settings = {"exempt.senders": ["deals.example"], "site.authserv_ids": ["mx.example.org"]}
    assert screen(header + SPAM, settings)[0] == verdict
