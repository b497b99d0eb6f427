"""Delivery reports and mailing lists: the wrapper is not scored, and hides nothing."""

import pytest

from benchmarks.trials.editing import as_report, returned
from spamd.mail.features import features
from spamd.mail.parse import parse
from tests.model.test_learner import score, taught
from tests.samples import ham, message, spam


def content(found):
    return found.hashes[4 * found.starts.title : 4 * found.starts.author]


@pytest.fixture(scope="module")
def learner():
    return taught(range(40))


@pytest.mark.parametrize("write", [ham, spam])
def test_a_report_scores_as_the_mail_that_it_returns(learner, write):
    assert score(learner, returned(write(100))).value == score(learner, write(100)).value


def test_a_report_with_nothing_to_judge_is_let_through(learner):
    bare = returned(message("offers1@deals.example", "free cash", "test"))
    assert score(learner, bare).value < 0.5
    assert not any(features(parse(bare)).signature)


@pytest.mark.parametrize(
    "pitch",
    [
        " ".join(f"word{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(20))
        + " "
        + parse(spam(100)).text,
        'free cash <a href="https://evil.example/">casino jackpot bonus</a>',
    ],
    ids=["long", "linked"],
)
def test_a_pitch_in_a_reports_own_words_is_scored(learner, pitch):
    dressed = as_report(b"Content-Type: text/html\r\n" + message("offers1@deals.example", "free cash", pitch))
    assert parse(dressed).report
    assert not features(parse(dressed)).bare_report
    assert score(learner, dressed).value > 0.5


def report(text, sender="MAILER-DAEMON@mx.example", subject="Undelivered mail"):
    head = b"Content-Type: text/plain; charset=utf-8\r\nX-Failed-Recipients: bob@example.net\r\n"
    return head + message(sender, subject, text)


@pytest.mark.parametrize(
    ("raw", "is_bare"),
    [
        (
            report("宛先が存在しないため、メールを送信できませんでした。メールアドレスを確認してください。"),
            True,
        ),
        (
            report("当選おめでとうございます。現金百万円と豪華賞品を無料で進呈、今すぐ会員登録して下さい。"),
            False,
        ),
        (report("Your message was rejected. See https://help.mx.example/ for details."), True),
        (report("Your message was not delivered.", "relay@mx.example", "Undeliverable: Lunch"), True),
        (report("Please see attached.", "offers1@deals.example", "Your invoice"), False),
        (
            returned(
                message("a@b.example", "", "Your message could not be delivered to the recipient. " * 2)
            ),
            True,
        ),
    ],
)
def test_only_a_mail_systems_own_words_are_passed_over(raw, is_bare):
    assert features(parse(raw)).bare_report == is_bare


def test_a_lists_marks_are_not_its_authors_words():
    footer = f"{'_' * 40}\nTalk mailing list\nhttps://lists.example/talk"
    head = b"List-Post: <mailto:talk@lists.example>\r\nReply-To: Ann <ann@b.example>\r\n"
    direct = features(parse(message("Ann <ann@b.example>", "lunch", "See you at noon")))
    relayed = features(
        parse(head + message("talk@lists.example", "[Talk] lunch", f"See you at noon\n{footer}"))
    )
    for found in (direct, relayed):
        assert found.traits["sender's domain"] == "b.example"
    assert content(relayed) == content(direct)
    assert b"talk mailing list" in relayed.text
