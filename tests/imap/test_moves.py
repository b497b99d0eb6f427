"""Every way that mail moves, against real Dovecot and Cyrus."""

import time

import pytest

from spamd.errors import SpamdError
from spamd.imap import records
from spamd.store import watching
from spamd.store.ledger import Ledger
from tests.imap.site import DELETED, HAM, SEEN, SPAM, SPAM_SAMPLE, dovecot_only, marked
from tests.samples import ham, message, spam

MISSED, LOST = marked(spam(), "ham"), marked(ham())


def by_move(user, source, target):
    user.move(source, target)


def by_copy_and_flag(user, source, target):
    user.copy(source, target).flag(source, DELETED)


def by_copy_and_flag_later(user, source, target):
    user.copy(source, target).sync().sync().flag(source, DELETED)


def by_append(user, source, target):
    user.upload(source, target).sync().delete(source)


def by_way_of_trash(user, source, target):
    user.move(source, "Trash").sync().move("Trash", target)


def while_the_daemon_is_down(user, source, target):
    user.move(source, target).restart()


def and_then_a_new_uidvalidity(user, source, target):
    user.move(source, target).renumber(source, target)


every_way = pytest.mark.parametrize(
    "move",
    [
        by_move,
        by_copy_and_flag,
        by_copy_and_flag_later,
        by_append,
        by_way_of_trash,
        while_the_daemon_is_down,
        and_then_a_new_uidvalidity,
    ],
)


@every_way
def test_a_report_and_a_rescue_each_teach_one_lesson(any_site, move):
    alice = any_site.user().create("Archive").sync()
    alice.deliver(MISSED).sync()
    assert not any_site.lessons()
    move(alice, "INBOX", "Junk")
    alice.sync()
    assert any_site.counts() == {SPAM: 1}

    alice.delete("Junk").append("Junk", LOST).sync()
    assert any_site.counts() == {SPAM: 1}
    move(alice, "Junk", "Archive")
    alice.sync().expunge("INBOX").expunge("Junk").sync()
    assert (any_site.lesson(MISSED), any_site.lesson(LOST)) == (SPAM, HAM)
    assert Ledger(any_site.database).head().position == 2


@pytest.mark.parametrize(
    ("policy", "reported", "found", "rescued", "taken_back"),
    [
        ("none", None, None, None, None),
        ("noham-toe", SPAM, SPAM_SAMPLE, None, None),
        ("always-toe", SPAM, SPAM_SAMPLE, HAM, HAM),
    ],
)
def test_each_policy_follows_its_column_of_the_table(site, policy, reported, found, rescued, taken_back):
    site.feedback(policy=policy)
    alice = site.user().sync()
    alice.deliver(MISSED).deliver(LOST).append("Junk", spam(1)).sync()
    assert (site.lesson(LOST), site.lesson(spam(1))) == (None, found)
    alice.move("INBOX", "Junk").move("Junk", "INBOX", LOST).sync()
    assert (site.lesson(MISSED), site.lesson(LOST)) == (reported, rescued)
    alice.move("Junk", "INBOX", MISSED).sync()
    assert site.lesson(MISSED) == taken_back


@pytest.mark.parametrize("bin_", ["Trash", "Papierkorb", "Trash/Old", "Old junk", "Drafts", "Sent", None])
def test_emptying_junk_teaches_nothing_and_keeps_the_reports(site, alice, bin_):
    alice.deliver(MISSED).deliver(LOST).sync().move("INBOX", "Junk").sync()
    if bin_ and not alice.client.folder_exists(bin_):
        alice.create(bin_)
    (alice.move("Junk", bin_) if bin_ else alice.delete("Junk")).sync()
    assert site.counts() == {SPAM: 1}


def test_the_last_move_stands_when_mail_goes_there_and_back(site, alice):
    alice.deliver(LOST).sync()
    for target, source, lesson in [("INBOX", "Junk", HAM), ("Junk", "INBOX", SPAM)] * 2:
        alice.move(source, target).sync()
        assert site.counts() == {lesson: 1}


def test_there_and_back_between_two_passes_teaches_nothing(site, alice):
    alice.deliver(MISSED).sync().move("INBOX", "Junk").move("Junk", "INBOX").sync()
    assert not site.lessons()


def test_undeleting_the_original_takes_a_report_back(any_site):
    alice = any_site.user().sync().deliver(MISSED).sync()
    (uid,) = alice.uids("INBOX")
    alice.copy("INBOX", "Junk").flag("INBOX", DELETED).sync().flag("Junk", DELETED)
    alice.client.select_folder("INBOX")
    alice.client.remove_flags([uid], [DELETED])
    alice.sync()
    assert any_site.counts() == {HAM: 1}


def test_a_report_by_copy_is_no_rescue_when_junk_is_emptied(site, alice):
    alice.create("Archive").deliver(MISSED).sync().copy("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 1}
    alice.move("INBOX", "Archive").sync().delete("Junk").sync().move("Archive", "INBOX").sync()
    assert site.counts() == {SPAM: 1}


def test_a_copy_that_awaits_expunging_shows_a_move_that_was_never_seen(site, alice):
    alice.deliver(MISSED).deliver(LOST)
    alice.copy("INBOX", "Junk").flag("INBOX", DELETED)
    alice.copy("Junk", "INBOX", LOST).flag("Junk", DELETED, LOST).sync()
    assert (site.lesson(MISSED), site.lesson(LOST)) == (SPAM, HAM)


@pytest.mark.parametrize("before", ["INBOX", "Junk"])
def test_moves_made_between_the_reading_of_two_folders_do_not_mislead(site, alice, before):
    alice.deliver(MISSED).deliver(LOST).sync().append("INBOX", ham(1)).append("Junk", marked(spam(1)))
    moves = [lambda: alice.move("INBOX", "Junk", MISSED).move("Junk", "INBOX", LOST)]

    def move_half_way(session):
        examine = session.examine
        session.examine = lambda name: (name.endswith(before) and moves and moves.pop()(), examine(name))[1]

    alice.sync(move_half_way)
    assert not moves
    assert site.counts() == {SPAM: 1, HAM: 1}
    assert site.lesson(MISSED) == SPAM


def test_mail_that_moves_on_just_before_it_is_fetched_is_taught_by_the_next_pass(site, alice):
    alice.create("Archive").deliver(LOST).sync().move("Junk", "INBOX")

    def move_on(session):
        fetch = session.message
        session.message = lambda *where: (alice.move("INBOX", "Archive"), fetch(*where))[1]

    alice.sync(move_on)
    assert not site.lessons()
    alice.sync()
    assert site.counts() == {HAM: 1}


def test_a_new_uidvalidity_teaches_nothing_and_loses_nothing(site, alice):
    alice.deliver(MISSED).deliver(LOST).deliver(ham(1)).sync().move("INBOX", "Junk", MISSED).sync()
    head, before = Ledger(site.database).head(), alice.client.folder_status("Junk")
    alice.renumber("INBOX", "Junk").sync()
    assert alice.client.folder_status("Junk")[b"UIDVALIDITY"] != before[b"UIDVALIDITY"]
    assert Ledger(site.database).head() == head
    alice.move("Junk", "INBOX", LOST).sync()
    assert site.counts() == {SPAM: 1, HAM: 1}


def test_two_messages_with_one_message_id_are_two_lessons(site, alice):
    first, second = (message("a@b.example", "Hello", body) for body in ("buy pills", "see you then"))
    alice.append("INBOX", first).append("Junk", marked(second)).sync()
    in_junk = alice.uids("Junk")
    alice.move("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 1}
    alice.client.select_folder("Junk")
    alice.client.move(in_junk, "INBOX")
    alice.sync()
    assert (site.lesson(first), site.lesson(second)) == (SPAM, HAM)


def test_when_two_users_disagree_ham_wins_until_its_teacher_relents(site, alice):
    bob = site.user().sync()
    alice.deliver(MISSED).sync().move("INBOX", "Junk").sync()
    bob.deliver(marked(spam())).sync().move("Junk", "INBOX").sync()
    assert site.counts() == {HAM: 1}
    bob.move("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 1}


def test_mail_sent_twice_is_no_rescue_and_no_sample(site):
    site.feedback(sample_after_days=0)
    alice = site.user().sync()
    alice.deliver(marked(spam())).sync().deliver(MISSED).delete("Junk").flag("INBOX", SEEN).sync()
    assert not site.lessons()


def test_a_second_delivery_with_the_same_received_lines_is_known_by_its_verdict(site, alice):
    alice.append("Junk", marked(spam())).sync().append("INBOX", MISSED).delete("Junk").sync()
    assert not site.lessons()


def test_a_second_spam_folder_is_junk_too(site, alice):
    alice.create("Spam").deliver(MISSED).deliver(LOST).sync()
    alice.move("INBOX", "Spam").move("Junk", "Spam").sync()
    assert site.counts() == {SPAM: 1}
    alice.move("Spam", "INBOX", LOST).sync()
    assert site.counts() == {SPAM: 1, HAM: 1}


def test_renaming_a_junk_folder_rescues_nothing(site):
    site.feedback(sample_after_days=0)
    alice = site.user().create("Spam").sync().append("Spam", spam(), LOST, flags=[SEEN]).sync()
    alice.client.rename_folder("Spam", "Last year")
    alice.sync().move("Last year", "INBOX").sync()
    assert site.counts() == {SPAM_SAMPLE: 1}


def test_with_no_rule_marked_spam_in_the_inbox_teaches_nothing(site):
    site.feedback(sample_after_days=0)
    alice = site.user().sync().append("INBOX", marked(spam()), flags=[SEEN]).sync()
    alice.sync().move("INBOX", "Junk").sync()
    assert not site.lessons()


def test_with_a_rule_a_rescue_that_was_never_seen_teaches_ham(site):
    site.feedback(spam_is_filed=True)
    alice = site.user().append("INBOX", marked(spam(1))).sync()
    alice.deliver(LOST).move("Junk", "INBOX").append("INBOX", marked(spam(2)), days=100).sync()
    assert site.counts() == {HAM: 1}
    assert site.lesson(LOST) == HAM


def test_forged_and_foreign_verdicts_teach_no_ham(site):
    site.feedback(spam_is_filed=True)
    alice = site.user().sync()
    foreign = b"X-Spam-Status: Yes, score=9.1 required=5.0 tests=PILLS\r\n"
    alice.deliver(marked(spam(1)).partition(b"\n")[2]).deliver(foreign + spam(2))
    alice.deliver(b"X-Spam-Flag: YES\r\n" + foreign + spam(3)).sync()
    assert site.counts() == {SPAM_SAMPLE: 1}
    assert site.lesson(spam(3)) == SPAM_SAMPLE


def test_a_sweep_of_5000_teaches_the_daily_limit_and_shows_the_rest(site):
    alice = site.user().fill("INBOX", map(ham, range(5000)), days=90).deliver(LOST).sync()
    alice.move("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 200}
    assert site.states()[alice.name].held_back == 1800
    assert "3,000 messages taught nothing, because over 2,000 came into Junk" in site.warnings()
    assert len(alice.records()) <= 3 * records.MOST_RECORDS
    alice.move("Junk", "INBOX", LOST).sync()
    assert site.counts() == {SPAM: 200, HAM: 1}


def test_the_limit_outlasts_a_restart_and_starts_afresh_the_next_day(site, monkeypatch):
    site.feedback(daily_limit=2)
    alice = site.user().sync().append("INBOX", *map(spam, range(4))).sync()
    for number in range(3):
        alice.move("INBOX", "Junk", spam(number)).sync().restart()
    assert (site.counts(), site.states()[alice.name].held_back) == ({SPAM: 2}, 1)
    now = time.time()
    monkeypatch.setattr("time.time", lambda: now + records.DAY)
    alice.move("INBOX", "Junk").sync()
    assert (site.counts(), site.lesson(spam(2))) == ({SPAM: 3}, None)


def test_over_the_limit_a_user_can_still_take_a_wrong_lesson_back(site):
    site.feedback(daily_limit=1)
    alice = site.user().sync().deliver(LOST).sync().move("Junk", "INBOX").sync()
    alice.deliver(ham(1)).sync().move("INBOX", "Junk", ham(1)).sync()
    alice.move("Junk", "INBOX").sync()
    assert site.lesson(ham(1)) is None


def test_a_pass_that_fails_to_commit_has_not_happened(site, alice, monkeypatch):
    def fail(*_):
        raise SpamdError("the disk is full")

    alice.deliver(MISSED).sync().move("INBOX", "Junk")
    before = watching.load(site.database, alice.account.key)
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "teach", fail)
        with pytest.raises(SpamdError):
            alice.sync()
    assert watching.load(site.database, alice.account.key) == before
    alice.sync()
    assert site.counts() == {SPAM: 1}


@dovecot_only
def test_the_watcher_changes_no_mailbox(site):
    def snapshot():
        files = (site.server.home / "users" / alice.name).rglob("*")
        return sorted(str(file) for file in files if file.parent.name in ("cur", "new"))

    alice = site.user().deliver(MISSED).sync().move("INBOX", "Junk").deliver(ham()).deliver(LOST)
    alice.flag("Junk", DELETED, LOST).client.unselect_folder()
    before = snapshot()
    alice.sync()
    assert site.counts() == {SPAM: 1}
    assert snapshot() == before
