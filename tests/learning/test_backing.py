"""When an opinion teaches the site."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from spamd.labels import Source, Verdict
from spamd.learning import opinions
from spamd.learning.opinion import Hint
from spamd.mail.delivery import Delivery
from spamd.mail.features import correspondent
from spamd.mail.identity import digest
from spamd.store import correspondents
from spamd.store.history.record import Record
from tests.learning.site import (
    ALICE,
    BOB,
    CAROL,
    DAVE,
    DOUBTFUL_HAM,
    DOUBTFUL_SPAM,
    OTHERS,
    SURE_HAM,
    SURE_SPAM,
    UNSURE,
    Site,
    letter,
    letters,
)
from tests.samples import message
from tests.store.lessons import HAM, SPAM

MAIL, COPY = letter("one"), letter("one", 1)
FORGED = Delivery("203.0.113.9", checks=("dmarc-reject",))


@pytest.mark.parametrize(
    ("label", "score", "more", "taught"),
    [
        (SPAM, None, {}, True),
        (SPAM, UNSURE, {}, True),
        (SPAM, DOUBTFUL_HAM, {}, True),
        (SPAM, SURE_HAM, {}, False),
        (SPAM, SURE_HAM, {"delivery": FORGED}, True),
        (SPAM, SURE_HAM, {"delivery": replace(FORGED, checks=("bad-helo",))}, False),
        (SPAM, UNSURE, {"hint": Hint.AUTOMATIC}, True),
        (SPAM, DOUBTFUL_HAM, {"hint": Hint.AUTOMATIC}, False),
        (SPAM, SURE_HAM, {"hint": Hint.FIRST_SIGHT, "source": Source.SAMPLE}, True),
        (HAM, DOUBTFUL_SPAM, {}, True),
        (HAM, SURE_SPAM, {}, False),
        (HAM, DOUBTFUL_SPAM, {"teaches": False}, False),
        (HAM, DOUBTFUL_SPAM, {"hint": Hint.KEPT_BY_HAND, "source": Source.SAMPLE}, True),
        (HAM, SURE_SPAM, {"hint": Hint.KEPT_BY_HAND, "source": Source.SAMPLE}, False),
    ],
)
def test_one_opinion_teaches_only_if_the_model_or_the_checks_back_it(site, label, score, more, taught):
    site.say(ALICE, label, score, MAIL, **more)
    assert (site.lesson(MAIL), site.held()) == (label if taught else None, [])


@pytest.mark.parametrize(
    ("head", "body", "score", "users"),
    [
        ("", "Your order 1234 has left our warehouse. See https://shop.example/orders", UNSURE, 2),
        ("", "Your order 1234 is held. Pay at https://other.example/", UNSURE, 1),
        ("Reply-To: us@other.example\r\n", "Your order 1234 is held. Answer now.", UNSURE, 1),
        ("List-Unsubscribe: <mailto:u@shop.example>\r\n", "Dear friend, win a million.", UNSURE, 1),
        ("List-Unsubscribe: <mailto:u@shop.example>\r\n", "Dear friend, win a million.", DOUBTFUL_HAM, 2),
        ("List-Id: <news.shop.example>\r\n", "Dear friend, win a million.", UNSURE, 2),
        ("List-Id: <news.shop.example>\r\n", "Dear friend, win a million.", SURE_HAM, 8),
        ("List-Unsubscribe: <mailto:u@shop.example>\r\n", "This week in our shop.", UNSURE, 8),
    ],
)
def test_mail_that_looks_harmless_needs_more_reports(site, head, body, score, users):
    raw = head.encode() + message("shop@shop.example", "Hello", body)
    for user in OTHERS[:users]:
        assert site.lesson(raw) is None
        site.report(user, score, raw)
    assert site.lesson(raw) is SPAM


def test_with_one_account_every_move_teaches(sqlite_ledger):
    site = Site(sqlite_ledger.database, [ALICE])
    site.report(ALICE, SURE_HAM, *letters("good", 63))
    site.rescue(ALICE, SURE_SPAM, *letters("bad", 40))
    site.keep(ALICE, MAIL)
    assert (site.taught(SPAM), site.taught(HAM), site.held()) == (63, 41, [])


def test_a_second_user_backs_an_opinion_of_like_mail_but_its_own_user_does_not(database):
    site = Site(database)
    site.report(ALICE, SURE_HAM, MAIL, letter("one", 2))
    site.report(BOB, SURE_HAM, letter("other"))
    assert site.taught(SPAM) == 0
    site.report(BOB, SURE_HAM, COPY)
    assert (site.lesson(COPY), site.taught(SPAM)) == (SPAM, 2)


def test_an_opinion_too_old_backs_nothing(site):
    site.report(ALICE, SURE_HAM, MAIL)
    site.now += timedelta(31)
    site.ledger.expire(site.now)
    site.report(BOB, SURE_HAM, COPY)
    assert site.taught(SPAM) == 0


@pytest.mark.parametrize("sign", ["kept", "colleague of the sender kept", "written to"])
def test_a_sender_whom_colleagues_want_is_not_reported_by_one_user_unless_forged(site, sign):
    if sign == "written to":
        correspondents.add(site.database, [correspondent("from@one.example")], site.now)
    else:
        site.keep(BOB, letter("earlier", sender="from@one.example" if sign == "kept" else "boss@one.example"))
    site.report(ALICE, UNSURE, MAIL)
    assert site.lesson(MAIL) is None
    site.report(ALICE, UNSURE, forgery := letter("phish", sender="from@one.example"), delivery=FORGED)
    assert site.lesson(forgery) is SPAM


def test_good_mail_from_a_webmail_domain_does_not_speak_for_its_other_users(site):
    site.keep(BOB, letter("friend", sender="friend@gmail.com"))
    site.report(ALICE, UNSURE, raw := letter("scam", sender="prince@gmail.com"))
    assert site.lesson(raw) is SPAM


def test_a_newsletter_that_colleagues_keep_survives_several_who_are_tired_of_it(site):
    for number, user in enumerate(OTHERS[:5]):
        site.keep(user, letter(f"issue{number}", sender="from@one.example"))
    for number, user in enumerate((ALICE, BOB, CAROL, DAVE)):
        site.report(user, SURE_HAM, letter("one", number))
    assert site.taught(SPAM) == 0


def test_votes_on_like_mail_are_counted_and_ham_wins_a_tie(site):
    site.rescue(ALICE, DOUBTFUL_SPAM, MAIL)
    site.report(BOB, UNSURE, COPY)
    assert (site.lesson(MAIL), site.lesson(COPY)) == (HAM, None)
    site.report(CAROL, UNSURE, letter("one", 2))
    assert (site.lesson(MAIL), site.lesson(COPY)) == (None, SPAM)


def test_ten_users_outvote_one_even_when_each_of_them_makes_a_mass_move(site):
    site.rescue(ALICE, None, *(spams := letters("spam", 30)))
    assert site.taught(HAM) == 30
    for user in OTHERS[:10]:
        site.report(user, SURE_HAM, *spams)
    assert (site.taught(HAM), site.taught(SPAM)) == (0, 30)


def test_two_accounts_cannot_go_on_backing_each_other_and_what_they_taught_is_unlearned(site):
    taught = []
    for number in range(30):
        site.now += timedelta(hours=6)
        for user in (ALICE, OTHERS[0]):
            site.rescue(user, SURE_SPAM, letter(f"spam{number}"))
        taught.append(site.taught(HAM))
    assert 0 < max(taught) <= 4
    assert not any(taught[7:])


@pytest.mark.parametrize("accounts", [3, 4])
def test_several_accounts_cannot_excuse_each_other_for_ever(site, accounts):
    for number in range(32):
        site.now += timedelta(hours=12)
        for user in OTHERS[4 : 4 + accounts]:
            site.rescue(user, SURE_SPAM, letter(f"spam{number}"))
    assert site.taught(HAM) <= {3: 5, 4: 27}[accounts]


def test_what_others_confirmed_stays_when_its_user_loses_trust(site):
    for number, user in enumerate((ALICE, BOB, CAROL)):
        site.report(user, SURE_HAM, letter("one", number))
    site.report(ALICE, DOUBTFUL_HAM, alone := letter("alone"))
    assert (site.lesson(MAIL), site.lesson(alone)) == (SPAM, SPAM)
    site.now += timedelta(2)
    site.report(ALICE, SURE_HAM, *letters("good", 8))
    assert (site.lesson(MAIL), site.lesson(alone)) == (SPAM, None)


@pytest.mark.parametrize("label", [HAM, SPAM])
def test_the_kept_mail_of_a_user_who_has_lost_trust_is_not_learned(site, label):
    site.say(ALICE, label, SURE_SPAM if label is HAM else SURE_HAM, *letters("wrong", 7))
    site.keep(ALICE, MAIL)
    site.keep(BOB, other := letter("other"))
    assert (site.lesson(MAIL), site.lesson(other)) == (None, HAM)


def test_nobody_loses_trust_where_many_users_contradict_the_model(site):
    for user in OTHERS[:5]:
        site.rescue(user, SURE_SPAM, *letters(f"good-{user}", 7))
    site.rescue(OTHERS[0], DOUBTFUL_SPAM, MAIL)
    site.keep(OTHERS[0], kept := letter("kept"))
    assert (site.lesson(MAIL), site.lesson(kept)) == (HAM, HAM)


def test_a_user_whose_rescues_keep_being_reported_loses_trust(site):
    site.rescue(ALICE, DOUBTFUL_SPAM, *letters("spam", 8))
    assert site.taught(HAM) == 8
    for number, user in enumerate(OTHERS[:7]):
        site.report(user, DOUBTFUL_HAM, letter(f"spam{number}", 1))
    assert site.taught(HAM) == 0


def test_one_user_who_keeps_a_spammers_mail_does_not_shield_it_from_three_reports(site):
    site.keep(ALICE, *(letter(f"left{number}", sender="from@one.example") for number in range(10)))
    for number, user in enumerate(OTHERS[:3]):
        assert site.taught(SPAM) == 0
        site.report(user, SURE_HAM, letter("one", number))
    assert site.taught(SPAM) == 3


def test_a_user_who_often_errs_needs_backing_where_others_do_not(site):
    site.report(ALICE, SURE_HAM, *letters("good", 6))
    site.report(ALICE, DOUBTFUL_HAM, MAIL)
    site.report(BOB, DOUBTFUL_HAM, other := letter("other"))
    assert (site.lesson(MAIL), site.lesson(other)) == (None, SPAM)


def test_an_account_gives_only_its_share_of_a_week(site):
    for number in range(15):
        site.now += timedelta(hours=6)
        site.rescue(ALICE, DOUBTFUL_SPAM, letter(f"spam{number}"))
    assert (site.taught(HAM), site.held()) == (10, [(ALICE, "account-share", 5)])
    site.now += timedelta(7)
    site.rescue(ALICE, DOUBTFUL_SPAM, MAIL)
    assert site.lesson(MAIL) is HAM


def test_a_domain_gives_only_its_share_however_many_accounts_it_has(site):
    for number, user in enumerate(OTHERS[:6]):
        site.rescue(user, DOUBTFUL_SPAM, *letters(f"spam{number}-", 5))
    assert site.taught(HAM) == 20
    assert {reason for _, reason, _ in site.held()} == {"domain-share"}
    site.rescue(ALICE, DOUBTFUL_SPAM, MAIL)
    assert site.lesson(MAIL) is HAM


def test_moving_it_back_is_judged_by_the_score_from_before_the_first_move(site):
    site.report(ALICE, DOUBTFUL_HAM, MAIL)
    site.rescue(ALICE, SURE_SPAM, MAIL)
    assert site.lesson(MAIL) is HAM


def test_a_report_that_waits_ends_the_users_own_sample_and_allows_no_new_one(site):
    site.keep(ALICE, MAIL)
    assert site.report(ALICE, SURE_HAM, MAIL)
    site.keep(ALICE, MAIL)
    assert site.lesson(MAIL) is None


def test_deleted_mail_takes_its_samples_along_and_leaves_its_reports(site):
    site.keep(ALICE, kept := letter("kept"))
    site.report(ALICE, UNSURE, MAIL)
    site.report(ALICE, SURE_HAM, found := letter("found"), source=Source.SAMPLE)
    gone = [
        opinions.withdraw(site.database, ALICE, digest(raw), samples_only=True) for raw in (kept, MAIL, found)
    ]
    assert (gone, site.taught(HAM), site.taught(SPAM)) == ([True, False, True], 0, 1)


def test_a_lesson_takes_the_facts_of_its_first_delivery_from_the_history(site):
    first = Record(site.now, Verdict.HAM, delivery=FORGED)
    replayed = Record(site.now + timedelta(1), Verdict.HAM, delivery=Delivery("198.51.100.1", True))
    site.report(ALICE, SURE_HAM, MAIL, records={digest(MAIL): [replayed, first]})
    assert [lesson.mail.delivery for lesson in site.ledger.lessons()] == [FORGED]


def test_spamc_users_are_weighed_once_there_are_two(sqlite_ledger):
    site = Site(sqlite_ledger.database, [])
    site.report("alice", SURE_HAM, MAIL, source=Source.TELL)
    site.report("bob", SURE_HAM, other := letter("other"), source=Source.TELL)
    assert (site.lesson(MAIL), site.lesson(other)) == (SPAM, None)


@pytest.mark.parametrize(("name", "account"), [("Alice@A.example", ALICE), ("bob", BOB), ("user1", "user1")])
def test_spamc_names_the_same_voter_as_the_watcher(site, name, account):
    assert opinions.account_named(site.database, name) == account
