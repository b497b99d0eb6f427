"""Opinions that are no move into or out of Junk: keywords, and mail that is answered, flagged or filed."""

import pytest

from spamd.imap import scan
from spamd.learning import opinions
from spamd.learning.opinion import Hint
from tests.imap.site import HAM, HAM_SAMPLE, SEEN, SPAM, SPAM_SAMPLE, dovecot_only, marked
from tests.samples import ham, spam


@pytest.fixture
def hints(monkeypatch):
    given, consider = [], opinions.consider

    def spy(database, user, some, **more):
        given.extend(opinion.hint for opinion in some)
        return consider(database, user, some, **more)

    monkeypatch.setattr(opinions, "consider", spy)
    return given


def unflag(user, folder, keyword):
    user.client.remove_flags(user.uids(folder), [keyword])
    return user


@pytest.mark.parametrize(("junk", "not_junk"), [("Junk", "NonJunk"), ("$Junk", "$NotJunk")])
def test_keywords_are_opinions_that_may_be_automatic(any_site, hints, junk, not_junk):
    alice = any_site.user().sync().deliver(spam()).append("Junk", marked(ham())).sync()
    alice.flag("INBOX", junk).flag("Junk", not_junk).restart()  # A restart brings a review.
    alice.sync()
    assert (any_site.lesson(spam()), any_site.lesson(ham())) == (SPAM, HAM)
    assert hints == [Hint.AUTOMATIC] * 2
    unflag(alice, "INBOX", junk).restart()
    alice.sync()
    assert any_site.counts() == {HAM: 1}


@pytest.mark.parametrize("policy", ["always-toe", "none"])
def test_a_keyword_withdraws_a_sample(site, policy):
    site.feedback(policy=policy, first_sample=True)
    alice = site.user().append("INBOX", spam(), flags=[SEEN], days=9).append("Junk", ham()).sync()
    assert site.counts() == {HAM_SAMPLE: 1, SPAM_SAMPLE: 1}
    alice.flag("INBOX", "$Junk").flag("Junk", "$NotJunk").sync()
    assert (site.lesson(spam()), site.lesson(ham())) == ((None, None) if policy == "none" else (SPAM, HAM))


@dovecot_only
def test_the_not_junk_keyword_that_thunderbird_puts_on_all_mail_says_nothing(site, alice, hints):
    alice.deliver(spam()).append("INBOX", marked(spam(1))).flag("INBOX", "NonJunk").sync()
    assert not hints
    alice.move("INBOX", "Junk").sync().flag("Junk", SEEN).sync()
    assert (site.counts(), hints) == ({SPAM: 1}, [None])


def test_a_keyword_reports_mail_that_is_too_old_for_the_index(site, monkeypatch):
    monkeypatch.setattr(scan, "FIRST_OF_INBOX", 2)
    alice = (
        site.user().append("INBOX", spam(0), flags=["$Junk"]).append("INBOX", spam(1), ham(0), ham(1)).sync()
    )
    alice.flag("INBOX", "$Junk", spam(1)).sync()
    assert (site.counts(), site.lesson(spam(1))) == ({SPAM: 1}, SPAM)


@pytest.mark.parametrize(
    "keep",
    [
        lambda user: user.flag("INBOX", r"\Answered"),
        lambda user: user.flag("INBOX", r"\Flagged"),
        lambda user: user.move("INBOX", "Parcels"),
    ],
    ids=["answered", "flagged", "filed"],
)
@dovecot_only
def test_mail_that_is_kept_by_hand_is_an_opinion_for_ham_whatever_the_model_says(site, hints, keep):
    site.score = lambda _: 0.99
    alice = site.user().create("Parcels").sync().append("INBOX", ham(), flags=[SEEN], days=9).sync()
    assert not hints
    keep(alice).sync()
    assert (site.lesson(ham()), hints) == (HAM_SAMPLE, [Hint.KEPT_BY_HAND])


@dovecot_only
def test_mail_that_a_rule_filed_is_not_kept_by_hand(site, hints):
    site.score = lambda _: 0.99
    site.user().create("Parcels").sync().append("Parcels", spam(), flags=[SEEN], days=9).sync()
    assert not hints
