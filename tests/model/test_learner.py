import math
import random
import string

import numpy as np
import pytest

from spamd.config.model import Kind, Thresholds
from spamd.kernels import chi2
from spamd.labels import Label, Source
from spamd.mail.features import correspondent, features
from spamd.mail.parse import parse, text_only
from spamd.mail.signs import Sign
from spamd.model import recent
from spamd.model.evidence import evidence
from spamd.model.learner import Learner
from spamd.model.readiness import MIN_LESSONS
from spamd.model.scorer import Scorer
from tests.samples import ham, message, spam

SPAM = Thresholds().spam
CORRECTORS = [Source.MOVE, Source.TELL, Source.POSTMASTER]


def teach(learner, raw, label, source=Source.POSTMASTER, **more):
    return learner.learn(features(parse(raw)), label, source, len(raw), **more)


def taught(numbers, learner=None):
    learner = learner or Learner()
    for number in numbers:
        teach(learner, ham(number), Label.HAM)
        teach(learner, spam(number), Label.SPAM)
    return learner


def score(learner, raw, kind=Kind.BLEND):
    return learner.scorer.score(features(parse(raw)), kind)


def prose(seed, count=60):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(count))


@pytest.fixture
def learner():
    return taught(range(40))


@pytest.mark.parametrize("kind", Kind)
def test_unseen_mail_is_told_apart(learner, kind):
    assert score(learner, spam(100), kind).value > SPAM
    assert score(learner, ham(100), kind).value < 0.1


def test_content_alone_tells_mail_apart_in_a_language_without_spaces():
    def mail(words, seed):
        text = "".join(random.Random(seed).choices(words.split(), k=20))
        return b"Content-Type: text/plain; charset=utf-8\r\n" + message("a@b.example", "信", text)

    learner = Learner()
    junk, work = "免费 发票 优惠 中奖 贷款 赌场 现金 代开", "会议 报告 明天 项目 午饭 谢谢 计划 同事"
    for seed in range(30):
        teach(learner, mail(junk, seed), Label.SPAM)
        teach(learner, mail(work, seed), Label.HAM)
    for kind in Kind:
        assert score(learner, mail(junk, 99), kind).value > SPAM
        assert score(learner, mail(work, 99), kind).value < 0.5


def test_untrained_until_there_are_enough_lessons_of_each_class():
    learner = taught(range(MIN_LESSONS - 1))
    teach(learner, spam(100), Label.SPAM)
    early = score(learner, spam(101))
    assert not early.trained
    assert early.value > 0.5
    teach(learner, ham(100), Label.HAM)
    assert score(learner, spam(101)).trained
    assert learner.scorer.lessons == {Label.SPAM: MIN_LESSONS, Label.HAM: MIN_LESSONS}


def test_sent_mail_teaches_its_words_and_no_header():
    learner = Learner()
    for number in range(MIN_LESSONS):
        teach(learner, spam(number), Label.SPAM)
        learner.learn(features(text_only(parse(ham(number)))), Label.HAM, Source.SENT, number)
    assert not learner.scorer.trained
    for kind in Kind:
        clues = evidence(learner.scorer, text_only(parse(ham(99))), kind, 100)
        assert {clue.kind for clue in clues if clue.weight < -0.01} == {"title", "word"}


def test_a_saved_model_goes_on_as_if_it_had_never_stopped(monkeypatch):
    monkeypatch.setattr(recent, "SIZE", 25)
    resumed = taught(range(30, 60), Learner.load(taught(range(30)).dump()))
    assert resumed.dump() == taught(range(60)).dump()


def test_a_model_stops_growing(monkeypatch):
    monkeypatch.setattr(recent, "SIZE", 10)
    assert len(taught(range(100)).dump()) == pytest.approx(len(taught(range(10)).dump()), abs=5000)


def test_a_read_only_copy_of_the_tables_scores_alike(learner):
    found = features(parse(spam(100)))
    copy = Scorer(bytes(learner.tables))
    assert copy.score(found, Kind.BLEND) == learner.learn(found, Label.SPAM, Source.MOVE, 0)


def test_blend_never_rounds_to_certainty(learner):
    learner.scorer.members["header"].tables["weights"][:] *= 200
    assert 0 < score(learner, ham(100)).value < score(learner, spam(100)).value < 1


def test_word_counts_never_overflow(learner):
    tables = learner.scorer.chi2.tables
    tables["counts"][:] *= 1638
    tables["counted"][:] *= 1638
    assert score(taught(range(40, 80), learner), spam(100), Kind.CHI2).value > SPAM
    assert tables["counts"].max() <= tables["counted"].max() < 65535


def test_chi2_agrees_with_the_formula():
    counts = np.array([[0, 3], [1, 8], [9, 1], [4, 2]], np.uint16)  # The last says nothing.
    shares = [(spam / 10 / (spam / 10 + ham / 20), ham + spam) for ham, spam in counts[:3].tolist()]
    words = [(0.45 * 0.5 + seen * share) / (0.45 + seen) for share, seen in shares]

    def tail(probabilities):
        half = -sum(map(math.log, probabilities))
        return math.exp(-half) * (1 + half + half**2 / 2)

    assert chi2.Counts(counts).probability(
        np.array([1, 3, 5, 7], np.uint32).tobytes(), 4, 10 / 20
    ) == pytest.approx((1 + tail(words) - tail(1 - p for p in words)) / 2)


@pytest.mark.parametrize("source", CORRECTORS)
def test_a_report_stops_the_next_copy_but_never_rejects_it(learner, source):
    reported = message("colleague1@work.example", "lunch", prose(1))
    copy = message("colleague2@work.example", "lunch", f"other {prose(1)[21:]} words", "2")
    assert score(learner, copy).value < SPAM
    teach(learner, reported, Label.SPAM, source)
    assert score(learner, copy).value > 0.99
    assert not score(learner, copy).rejectable
    assert score(learner, spam(100)).rejectable
    assert score(learner, ham(100)).value < 0.5
    teach(learner, reported, Label.HAM, source)
    assert score(learner, copy).value < SPAM


@pytest.mark.parametrize("source", CORRECTORS)
def test_a_rescue_holds_for_that_sender_and_not_for_a_forger(learner, source):
    sender, text = "offers1@deals.example", parse(spam(200)).text
    teach(learner, message(sender, "deal", f"{text} {prose(1)}"), Label.HAM, source)
    assert score(learner, message(sender, "bonus", f"{text} {prose(1, 45)} {prose(2, 15)}", "2")).value < 0.5
    assert score(learner, message(sender, "free cash", parse(spam(201)).text, "spam3")).value > SPAM


def notice(host, sender="notices@bank.example"):
    return message(sender, "statement", f"{prose(1)} https://{host}/login")


@pytest.mark.parametrize("source", [Source.MOVE, Source.TELL])
def test_a_reported_clone_stops_its_next_link_and_spares_the_real_notice(learner, source):
    teach(learner, notice("evil.example"), Label.SPAM, source)
    overruled = [
        not score(learner, notice(host)).rejectable
        for host in ("evil.example", "new.example", "bank.example")
    ]
    assert overruled == [True, True, False]
    assert score(learner, notice("new.example")).value > 0.99
    assert score(learner, notice("bank.example")).value < SPAM


def test_a_report_does_not_reach_the_other_links_of_a_sender_of_good_mail(learner):
    teach(learner, notice("tracker.example"), Label.HAM)
    teach(learner, notice("evil.example"), Label.SPAM, Source.MOVE)
    assert score(learner, notice("evil.example")).value > 0.99
    assert score(learner, notice("tracker.example")).value < 0.5


def test_a_report_does_not_spread_by_a_disclaimer_or_by_repeats(learner):
    def letter(number):
        return message(
            f"p{number}@firm.example", prose(number, 3), f"{prose(100 + number, 15)} {prose(0, 80)}"
        )

    before = [score(learner, letter(number)).log_odds for number in range(2, 30)]
    teach(learner, letter(1), Label.SPAM, Source.MOVE)
    assert score(learner, letter(1)).value > 0.99
    assert [score(learner, letter(number)).log_odds for number in range(2, 30)] == pytest.approx(
        before, abs=0.5
    )
    teach(learner, message("a@b.example", "agenda minutes", "agenda minutes " * 300), Label.SPAM, Source.MOVE)
    assert max(score(learner, ham(number)).value for number in range(200, 230)) < 0.5


def test_corrections_follow_the_thresholds(learner):
    teach(learner, notice("evil.example"), Label.SPAM, Source.MOVE)
    teach(learner, spam(200), Label.HAM, Source.MOVE)
    high, low = Thresholds(spam=0.99999), Thresholds(spam=0.2, unsure=0.1)
    assert learner.scorer.score(features(parse(notice("evil.example"))), Kind.BLEND, high).value > high.spam
    assert learner.scorer.score(features(parse(spam(200))), Kind.BLEND, low).value < low.unsure


def test_the_order_of_the_classes_does_not_swing_the_scale():
    values = []
    for order in ([(ham, Label.HAM), (spam, Label.SPAM)], [(spam, Label.SPAM), (ham, Label.HAM)]):
        learner = Learner()
        for write, label in order:
            for number in range(200 if label is Label.HAM else 30):
                teach(learner, write(number), label)
        values.append((score(learner, ham(300)).value < 0.1, score(learner, spam(300)).value > 0.99))
    assert values == [(True, True)] * 2


@pytest.mark.parametrize(("spam_went_to", "counts"), [(b"example.org", True), (b"trap.example", False)])
def test_the_header_counts_only_if_both_classes_came_by_one_path(spam_went_to, counts):
    learner = Learner()
    for number in range(40):
        teach(learner, ham(number), Label.HAM)
        teach(learner, spam(number).replace(b"example.org", spam_went_to), Label.SPAM)
    shares = score(learner, ham(100)).shares
    assert (shares["header"] < shares["content"] / 2) == counts
    assert score(learner, spam(100)).value > SPAM > score(learner, ham(100)).value


def signs_weight(learner, raw):
    return learner.scorer.members["signs"].log_odds(features(parse(raw)))


def test_a_sign_counts_at_once_until_good_mail_has_it(learner):
    def alert(number):
        return message("alerts@work.example", "New sign-in for alice@example.org", prose(number))

    assert signs_weight(learner, ham(100)) == 0 < signs_weight(learner, alert(0))
    clues = evidence(learner.scorer, parse(alert(0)), Kind.BLEND, 5)
    assert Sign.NAMES_RECIPIENT.meaning in [clue.text for clue in clues if clue.weight > 1]
    for number in range(1, 10):
        teach(learner, alert(number), Label.HAM)
    assert signs_weight(learner, alert(0)) == 0


def reply(number=0):
    return b"In-Reply-To: <1@work.example>\r\n" + message("ann@b.example", "Re: plan", prose(number), number)


def test_a_forged_reply_hides_no_plain_spam(learner):
    forged = b"In-Reply-To: <1@work.example>\r\n" + spam(100).replace(b"Subject: ", b"Subject: Re: ")
    assert signs_weight(learner, forged) < 0
    assert score(learner, forged).value > SPAM


@pytest.mark.parametrize(("label", "lessons"), [(Label.HAM, 400), (Label.SPAM, 30)])
def test_the_favour_for_replies_fades_as_they_are_learned(learner, label, lessons):
    assert signs_weight(learner, reply()) == Sign.REPLY.prior
    for number in range(lessons):
        teach(learner, reply(number), label)
    assert -0.5 < signs_weight(learner, reply()) <= 0


def test_a_few_wrong_reports_lose_no_other_ham(learner):
    for number in range(100, 105):
        teach(learner, ham(number), Label.SPAM, Source.MOVE)
    assert max(score(learner, ham(number)).value for number in range(200, 220)) < 0.5


def test_a_correspondent_is_trusted_less_as_such_mail_proves_spam(learner):
    def trust():
        clues = evidence(learner.scorer, parse(spam(100)), Kind.BLEND, 1000)
        return -sum(clue.weight for clue in clues if clue.kind == "sender")

    stranger, empty = score(learner, spam(100)).value, bytes(learner.tables)
    learner.set_correspondents([2**62, correspondent("offers100@deals.example"), -5])
    assert SPAM < score(learner, spam(100)).value < stranger
    learner.set_correspondents([])
    assert bytes(learner.tables) == empty
    learner.set_correspondents([correspondent("offers100@deals.example")])
    at_first = trust()
    for number in range(40, 60):
        teach(learner, spam(number), Label.SPAM, known_sender=True)
    assert 0 < trust() < at_first / 2


@pytest.mark.parametrize("kind", Kind)
def test_evidence_names_words_on_both_sides(learner, kind):
    mail = parse(message("a@b.example", "hello", "Casino, jackpot; agenda minutes"))
    words = {one.text: one.weight for one in evidence(learner.scorer, mail, kind, 100) if one.kind == "word"}
    assert min(words["casino"], words["jackpot"]) > 0 > max(words["agenda"], words["minutes"])
    assert [clue.weight > 0 for clue in evidence(learner.scorer, mail, kind, 2)] == [True, True, False, False]


def test_evidence_names_only_whole_words(learner):
    mail = parse(spam(100))
    named = {
        one.text for one in evidence(learner.scorer, mail, Kind.BLEND, 1000) if one.kind in ("title", "word")
    }
    assert named == {*mail.subject.split(), *mail.text.split()}


def test_evidence_adds_up_to_what_the_members_say(learner):
    found = features(parse(spam(100)))
    factors = learner.scorer.score(found, Kind.BLEND).factors
    said = sum(
        one.log_odds(found) * factor
        for one, factor in zip(learner.scorer.combiner.members, factors, strict=True)
    )
    total = sum(clue.weight for clue in evidence(learner.scorer, parse(spam(100)), Kind.BLEND, 1000))
    assert total == pytest.approx(said, rel=0.001)
    assert total > 5
