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
