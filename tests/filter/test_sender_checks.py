"""What the results of authentication, standing and impersonation do to a verdict. Each forgery has a twin."""

import pytest
from msgspec.structs import replace

from spamd.config.loading import Origin
from spamd.filter.decision import Action
from spamd.filter.envelope import Envelope
from spamd.filter.knowledge import Knowledge
from spamd.filter.screening import screen
from spamd.labels import DecidedBy, Label, Source, Verdict
from spamd.mail.delivery import Delivery
from spamd.mail.features import correspondent, features
from spamd.mail.parse import parse
from spamd.model.learner import Learner
from spamd.model.sender_checks import PRIOR_LESSONS, Check
from spamd.senders.authentication import Authentication, Listed, Listing, Policy, Result
from spamd.senders.standing import HashSet, Standing
from tests import samples

CLIENT = "203.0.113.5"
SITE = {"site.domains": ["example.org"], "site.protected_names": ["Chief Officer"]}


def passing(domain, **more):
    return Authentication(CLIENT, Result.PASS, domain, Result.NONE, (), Result.PASS, domain, **more)


def failing(domain, policy=Policy.REJECT, **more):
    found = Authentication(CLIENT, Result.FAIL, domain, Result.NONE, (), Result.FAIL, domain, policy)
    return replace(found, **more)


def ham_from(sender, head=b""):
    return head + samples.ham(100).replace(b"colleague2@work.example", sender.encode())


def standing(*good, regulars=(), **more):
    known = Standing(established=HashSet(map(correspondent, good)), **more)
    for domain in regulars:
        known.regulars.add(domain)
    return known


def teach(learner, raw, label, delivery=None, source=Source.POSTMASTER):
    learner.learn(features(replace(parse(raw), delivery=delivery)), label, source, seed=len(raw))


def taught():
    learner = Learner()
    for number in range(40):
        teach(learner, samples.spam(number), Label.SPAM)
        teach(learner, samples.ham(number), Label.HAM)
    return learner


@pytest.fixture(scope="module")
def trained():
    return taught().scorer


@pytest.fixture(scope="module")
def untrained():
    return Learner().scorer


def run(scorer, raw, results, known=None, settings=SITE, to=("alice@example.org",)):
    envelope = Envelope(to, CLIENT, authentication=results)
    return screen(
        raw, envelope, scorer, Origin(None, settings).load(), Knowledge(standing=known or Standing())
    )


def checks(screening):
    return set(map(Check, screening.mail.delivery.checks))


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        (failing("bank.example"), "spam"),
        (failing("bank.example", Policy.QUARANTINE), "spam"),
        (
            passing("bank.example", listings=(Listing("bl.example", Listed.CLIENT, CLIENT, "127.0.0.2"),)),
            "spam",
        ),
        (failing("bank.example", Policy.NONE, reverse_dns=Result.NONE, helo=Result.FAIL), "untrained"),
        (passing("bank.example"), "untrained"),
        (Authentication(CLIENT), "untrained"),
    ],
)
def test_proof_gives_a_verdict_and_a_sample_with_no_lessons(untrained, results, verdict):
    screening = run(untrained, ham_from("news@bank.example"), results, settings={})
    assert screening.decision.verdict == verdict
    assert bool(screening.sample) == (verdict == "spam")


def test_a_sample_does_not_teach_the_name_that_was_forged(untrained):
    sample = run(untrained, ham_from("news@bank.example"), failing("bank.example")).sample
    assert (sample.sender, sample.fields.get("from")) == ("", None)


@pytest.mark.parametrize("settings", [{"feedback.policy": "none"}, {"feedback.sampling": False}])
def test_there_are_no_samples_where_the_policy_has_none(untrained, settings):
    screening = run(untrained, samples.spam(100), failing("deals.example"), settings=settings)
    assert (screening.decision.verdict, screening.sample) == (Verdict.SPAM, None)


def test_a_trap_teaches_spam_but_not_the_words_of_good_mail(trained):
    def sample(raw, *to):
        return run(
            trained, raw, Authentication(CLIENT), settings={"site.traps": ["Old@example.org"]}, to=to
        ).sample

    assert sample(samples.spam(100), "<old@example.org>")
    assert not sample(samples.spam(100), "<old@example.org>", "<alice@example.org>")
    assert not sample(samples.ham(100), "<old@example.org>")


@pytest.mark.parametrize(
    ("sender", "results", "check"),
    [
        ("chief@example.org", failing("example.org", Policy.NONE), Check.OWN_DOMAIN),
        (
            "chief@mail.example.org",
            Authentication(CLIENT, *[Result.NONE, "", Result.NONE, (), Result.NONE]),
            Check.OWN_DOMAIN,
        ),
        ("chief@example.org", passing("example.org"), None),
        ("chief@example.org", Authentication(CLIENT), None),
        *(
            (f"chief@{domain}", passing(domain), Check.LOOK_ALIKE)
            for domain in (
                *(
                    "examp1e.org",
                    "exarnple.org",
                    "exmaple.org",
                    "examples.org",
                    "example.or",
                    "example-org.com",
                ),
                *("xn--exmple-4nf.org", "example.org.fraud.example", "suppiier.example", "suplier.example"),
            )
        ),
        *(
            (f"chief@{domain}", passing(domain), None)
            for domain in (
                "example.com",
                "sample.org",
                "supplier.example",
                "mail.supplier.example",
                "acne.example",
            )
        ),
        ("Chief Officer <c@gmail.com>", passing("gmail.com"), Check.PROTECTED_NAME),
        ('"OFFICER, Chief (CEO)" <c@a.example>', passing("a.example"), Check.PROTECTED_NAME),
        ("=?utf-8?q?Chi=D0=B5f_Off=C3=ADcer?= <c@a.example>", passing("a.example"), Check.PROTECTED_NAME),
        ("Chief Officer <chief@example.org>", passing("example.org"), None),
        ("Chief Gardener <c@gmail.com>", passing("gmail.com"), None),
    ],
)
def test_impersonation_is_spam_however_good_its_text(trained, sender, results, check):
    known = standing(regulars=["supplier.example", "acme.example"])
    screening = run(trained, ham_from(sender), results, known, SITE | {"thresholds.reject": 0.9})
    decision = screening.decision
    if check:
        assert check in checks(screening)
        assert (decision.verdict, decision.decided_by) == (Verdict.SPAM, DecidedBy.SENDER_CHECKS)
    else:
        assert decision.verdict is Verdict.HAM
    assert decision.action is Action.TAG
    assert not screening.sample


def test_standing_speaks_for_a_webmail_address_but_not_for_its_neighbours_or_its_forger(trained):
    known = standing("c@gmail.com", "gmail.com")

    def verdict(address, results):
        return run(trained, ham_from(f"Chief Officer <{address}>"), results, known).decision.verdict

    assert verdict("c@gmail.com", passing("gmail.com")) is Verdict.HAM
    assert verdict("d@gmail.com", passing("gmail.com")) is Verdict.SPAM
    assert verdict("c@gmail.com", failing("gmail.com", Policy.NONE)) is Verdict.SPAM


LIST = b"List-Id: Talk <talk.lists.example>\r\n"


@pytest.mark.parametrize(
    ("head", "more", "carrier"),
    [
        (LIST, {"spf": Result.PASS, "spf_domain": "lists.example"}, "talk.lists.example by lists.example"),
        (LIST, {"signers": ("lists.example",)}, "lists.example"),
        (
            b"",
            {"arc": Result.PASS, "sealer": "alumni.example", "attested": ("example.org",)},
            "alumni.example",
        ),
        (b"", {}, "example.org from 203.0.113.0/24"),
    ],
)
def test_a_failure_is_excused_only_by_a_carrier_with_standing(untrained, head, more, carrier):
    raw, results = ham_from("chief@example.org", head), failing("example.org", **more)
    excused = run(untrained, raw, results, standing(carrier))
    assert (excused.decision.verdict, excused.mail.delivery.authenticated) == (Verdict.UNTRAINED, False)
    assert run(untrained, raw, results).decision.verdict is Verdict.SPAM


def test_a_list_id_or_a_shared_sending_service_excuses_nothing(untrained):
    results = failing("example.org", spf=Result.PASS, spf_domain="bulk.example")
    known = standing("talk.lists.example by lists.example", "lists.example", "bulk.example")
    assert (
        run(untrained, ham_from("chief@example.org", LIST), results, known).decision.verdict is Verdict.SPAM
    )


def test_an_upgrade_does_not_junk_forwarded_good_mail(trained):
    assert (
        run(trained, samples.ham(100), failing("work.example"), settings={}).decision.verdict
        is not Verdict.SPAM
    )


def test_a_reply_to_the_site_counts_for_ham_unless_it_is_forged(trained):
    known, raw = standing(sent=HashSet([correspondent("1@example.org")])), samples.spam(100)
    reply = b"In-Reply-To: <1@example.org>\r\n" + raw
    assert checks(run(trained, reply, passing("deals.example"), known)) == {Check.REPLY}
    assert checks(run(trained, reply, passing("deals.example"))) == set()
    assert Check.REPLY not in checks(run(trained, reply, failing("deals.example"), known))


def test_a_reply_to_that_leads_elsewhere_is_noted(trained):
    def found(reply_to):
        return checks(
            run(trained, ham_from("a@a.example", b"Reply-To: %b\r\n" % reply_to), passing("a.example"))
        )

    assert found(b"A <a@gmail.com>") == {Check.REPLY_ELSEWHERE}
    assert found(b"desk@help.a.example") == set()


def test_lessons_with_delivery_facts_beside_lessons_without_do_not_teach_that_difference():
    plain, mixed = taught(), Learner()
    for number in range(40):
        teach(mixed, samples.spam(number), Label.SPAM, Delivery(CLIENT, True, (Check.BAD_HELO.value,)))
        teach(mixed, samples.ham(number), Label.HAM)
    for results in (Authentication(), passing("work.example"), passing("work.example", helo=Result.FAIL)):
        scores = [run(one.scorer, samples.ham(100), results).score.value for one in (plain, mixed)]
        assert scores[0] == scores[1]


def test_lessons_strengthen_a_check_that_holds_and_suspend_one_that_good_mail_keeps_failing():
    learner = taught()
    for number in range(40, 40 + PRIOR_LESSONS):
        teach(learner, samples.spam(number), Label.SPAM, Delivery(CLIENT, False, (Check.SPF_FAIL.value,)))
        teach(learner, samples.ham(number), Label.HAM, Delivery(CLIENT, False, (Check.OWN_DOMAIN.value,)))
    assert learner.scorer.members["senders"].weight(Check.SPF_FAIL) > Check.SPF_FAIL.prior
    forged = run(learner.scorer, ham_from("chief@example.org"), failing("example.org", Policy.NONE))
    assert forged.decision.verdict is Verdict.HAM
