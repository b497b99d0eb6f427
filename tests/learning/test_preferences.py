"""How a move binds its own user, and nobody else."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from spamd.config.feedback import Feedback, Policy
from spamd.labels import Source, Verdict
from spamd.learning import opinions
from spamd.learning.opinion import Hint
from spamd.mail.delivery import Delivery
from spamd.mail.headers import header
from spamd.mail.identity import digest
from spamd.store import erasure, preferences
from spamd.store.history.record import Record
from tests.learning.site import ALICE, BOB, SURE_HAM, SURE_SPAM, UNSURE, Site, letter
from tests.store.lessons import SPAM, cli

JUNKED, ALLOWED = Verdict.SPAM, Verdict.ALLOWED
SHOP, LIST = "news@shop.example", "List-Id: Offers <offers.shop.example>\n"
ISSUE, NEXT = letter("may", sender=SHOP, head=LIST), letter("june", sender="other@shop.example", head=LIST)
RECEIPT = letter("receipt", sender=SHOP)
PROVEN, UNPROVEN = Delivery("198.51.100.7", True), Delivery("203.0.113.5")
RECEIVED = "Received: from mx.shop.example (mx.shop.example [203.0.113.5])\n\tby mx.a.example for <{}>; now\n"


def turns_up(site, user, raw, records=()):
    opinions.note_deliveries(site.database, user, {digest(raw): header(raw)}, records={digest(raw): records})


def test_a_junked_newsletter_goes_to_that_users_junk_until_it_is_moved_back(database):
    site = Site(database)
    site.report(ALICE, SURE_HAM, ISSUE)
    assert site.verdict(NEXT, "<Alice+shop@A.example>") is JUNKED
    assert [site.verdict(NEXT, BOB), site.verdict(NEXT, ALICE, BOB), site.verdict(RECEIPT, ALICE)] == [
        None
    ] * 3
    assert [(one.user, one.sender) for one in preferences.listed(database)] == [
        (ALICE, "<offers.shop.example>")
    ]
    site.report(BOB, SURE_HAM, ISSUE)
    assert site.verdict(NEXT, ALICE, BOB) is JUNKED
    before = preferences.revision(database)
    site.rescue(ALICE, SURE_HAM, ISSUE)
    assert (site.verdict(NEXT, ALICE), preferences.listed(database, ALICE)) == (None, [])
    assert preferences.revision(database) != before


def test_rescuing_a_later_issue_undoes_it_too(site):
    site.report(ALICE, SURE_HAM, ISSUE)
    site.rescue(ALICE, SURE_HAM, NEXT)
    assert site.verdict(ISSUE, ALICE) is None


def test_rescuing_mail_that_another_filter_put_in_junk_lets_its_sender_in(site):
    site.report(ALICE, UNSURE, ISSUE, source=Source.SAMPLE, hint=Hint.AUTOMATIC)
    site.rescue(ALICE, UNSURE, ISSUE)
    assert site.verdict(ISSUE, ALICE, delivery=PROVEN) is ALLOWED


@pytest.mark.parametrize(
    "sign", ["List-Post: <mailto:talk@lists.example>", "X-BeenThere: talk@lists.example"]
)
def test_junking_one_post_on_a_discussion_list_junks_only_its_author(site, sign):
    head = f"List-Id: <talk.example>\n{sign}\n"
    site.report(ALICE, SURE_HAM, letter("spammer", head=head))
    assert site.verdict(letter("spammer", 1, head=head), ALICE) is JUNKED
    assert site.verdict(letter("member", head=head), ALICE) is None


def test_junking_a_forgery_does_not_junk_the_real_sender(site):
    site.report(ALICE, SURE_HAM, RECEIPT, delivery=UNPROVEN)
    assert [site.verdict(RECEIPT, ALICE, delivery=how) for how in (UNPROVEN, PROVEN)] == [JUNKED, None]


@pytest.mark.parametrize("known_from", ["history", "header"])
def test_a_rescued_sender_gets_in_only_if_authenticated_or_from_the_same_network(site, known_from):
    if known_from == "history":
        site.rescue(ALICE, SURE_SPAM, RECEIPT, delivery=UNPROVEN)
    else:
        site.rescue(ALICE, SURE_SPAM, letter("receipt", sender=SHOP, head=RECEIVED.format(ALICE)))
    ways = (PROVEN, Delivery("203.0.113.77"), Delivery("192.0.2.1"), Delivery(), None)
    assert [site.verdict(ISSUE, ALICE, delivery=how) for how in ways] == [ALLOWED, ALLOWED, None, None, None]
    assert site.verdict(ISSUE, BOB, delivery=PROVEN) is None


@pytest.mark.parametrize("hint", [Hint.FIRST_SIGHT, Hint.USER_RULE, Hint.RESTORE])
def test_what_the_user_did_not_just_do_binds_nothing(site, hint):
    site.report(ALICE, UNSURE, ISSUE, hint=hint)
    assert preferences.listed(site.database) == []


def test_under_the_policy_none_there_are_none(site):
    site.database.settings = replace(site.database.settings, feedback=Feedback(policy=Policy.NONE))
    site.report(ALICE, UNSURE, ISSUE)
    assert preferences.listed(site.database) == []


@pytest.mark.parametrize("shown_by", ["X-Original-To: {}\n", RECEIVED, "history"])
def test_an_alias_is_a_users_own_until_its_mail_turns_up_elsewhere(site, shown_by):
    alias = "info@a.example"
    raw = letter("hello", head="" if shown_by == "history" else shown_by.format(alias))
    records = [Record(site.now, Verdict.HAM, recipients=(alias,))] * (shown_by == "history")
    site.report(ALICE, SURE_HAM, ISSUE)
    assert site.verdict(NEXT, alias) is None
    turns_up(site, ALICE, raw, records)
    assert site.verdict(NEXT, alias) is JUNKED
    turns_up(site, BOB, raw, records)
    assert (site.verdict(NEXT, alias), site.verdict(NEXT, ALICE)) == (None, JUNKED)


def test_a_sender_cannot_give_one_users_address_to_another(site):
    forged = f"Delivered-To: {BOB}\nReceived: by mx.a.example for <{BOB}>; now\nTo: {BOB}\n"
    turns_up(site, ALICE, letter("trick", head=RECEIVED.format(ALICE) + forged))
    assert preferences.owners(site.database) == {ALICE: ALICE}


def test_a_bare_login_has_the_address_of_its_name(sqlite_ledger):
    site = Site(sqlite_ledger.database, ["alice", "bob"])
    for user in ("alice", "bob"):
        site.report(user, SURE_HAM, letter(user, head=LIST * (user == "alice")))
    assert preferences.owners(site.database) == {"alice@example.org": "alice"}


def test_preferences_go_with_a_withdrawal_with_their_lesson_and_with_age(database, settings):
    site = Site(database)
    site.report(ALICE, UNSURE, *(moved := [letter(name) for name in ("one", "two", "three")]))
    assert opinions.withdraw(database, ALICE, digest(moved[0]))
    cli(settings, "lessons", "forget", "--yes", digest(moved[1]).hex())
    assert [site.verdict(raw, ALICE) for raw in moved] == [None, None, JUNKED]
    site.ledger.expire(site.now + timedelta(367))
    assert preferences.listed(database) == []


def test_each_user_keeps_only_their_newest_preferences(database, monkeypatch):
    monkeypatch.setattr(preferences, "MAX_PREFERENCES", 2)
    site = Site(database)
    for user, name in ((BOB, "a"), (ALICE, "b"), (ALICE, "c"), (ALICE, "d")):
        site.report(user, SURE_HAM, letter(name))
    site.ledger.expire(site.now)
    assert [one.sender[5] for one in preferences.listed(database)] == ["c", "d", "a"]


def test_erasing_a_person_takes_their_opinions_and_all_mail_from_them(database):
    site = Site(database)
    site.report(ALICE, UNSURE, letter("taught"))
    site.report(ALICE, SURE_HAM, letter("waiting"))
    site.report(BOB, UNSURE, letter("hers", sender=ALICE), stays := letter("other", sender=f"m{ALICE}"))
    assert erasure.erase(database, ALICE.upper()) == (2, 1, 3, 3)
    assert (site.lesson(stays), site.taught(SPAM), preferences.owners(database)) == (SPAM, 1, {BOB: BOB})


def test_erasing_an_outsider_spares_the_user_who_got_a_blind_copy_of_their_mail(site):
    turns_up(site, BOB, letter("blind copy"))
    assert erasure.accounts_of(site.database, "alice@example.org") == {"alice@example.org"}
