"""Held batches, and `spamd review`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from spamd.admin import review
from spamd.labels import Verdict
from spamd.learning.opinion import Hint
from spamd.store import opinions
from tests.learning.site import ALICE, BOB, DOUBTFUL_HAM, SURE_HAM, SURE_SPAM, UNSURE, Site, letter, letters
from tests.store.lessons import HAM, SPAM, cli
from tests.store.test_retention import rows

INBOX = letters("good", 12)
NEWS = letter("news", head="List-Id: <news.example>\n")


def test_a_mass_move_is_held_whole_even_if_it_is_seen_one_move_at_a_time(site):
    site.report(ALICE, UNSURE, letter("unsure"))
    assert site.taught(SPAM) == 1
    for raw in INBOX:
        site.report(ALICE, SURE_HAM, raw)
    assert (site.taught(SPAM), site.held()) == (0, [(ALICE, "mass-move", 13)])
    site.report(BOB, DOUBTFUL_HAM, letter("spam"))
    assert site.taught(SPAM) == 1


def test_many_reports_that_the_model_was_unsure_of_are_no_mass_move(site):
    site.report(ALICE, UNSURE, *letters("spam", 25))
    assert (site.taught(SPAM), site.held()) == (25, [])


def test_a_mass_move_binds_only_for_newsletters_and_ends_when_it_is_moved_back(site):
    site.keep(ALICE, *INBOX)
    site.report(ALICE, SURE_HAM, NEWS, *INBOX)
    assert (site.verdict(NEWS, ALICE), site.verdict(INBOX[0], ALICE)) == (Verdict.SPAM, None)
    assert site.taught(HAM) == len(INBOX)
    site.rescue(ALICE, SURE_HAM, NEWS, *INBOX)
    assert (site.held(), site.verdict(NEWS, ALICE), rows(site.ledger, opinions.excerpts)) == ([], None, [0])


def test_review_lists_shows_approves_and_drops(database, settings):
    site = Site(database)
    assert "No moves are held" in cli(settings, "review")
    site.report(ALICE, SURE_HAM, NEWS, *INBOX)
    site.rescue(BOB, SURE_SPAM, *letters("bad", 10))
    assert f"Batch 1: 13 messages of {ALICE}, to be learned as spam\n  mass-move: " in cli(settings, "review")
    listed = json.loads(cli(settings, "review", "--json"))
    assert [(one["id"], one["label"], one["messages"]) for one in listed] == [(1, "spam", 13), (2, "ham", 10)]
    assert "0.999  from@bad7.example" in cli(settings, "review", "show", 2)

    assert "no held batch has the number 9" in cli(settings, "review", "drop", 1, 9, status=1)
    assert len(site.held()) == 2
    assert "Dropped batch 1: 13 messages" in cli(settings, "review", "drop", 1)
    assert "Approved batch 2: 10 messages" in cli(settings, "review", "approve", 2)
    assert (site.taught(SPAM), site.taught(HAM), site.held()) == (0, 10, [])
    assert (site.verdict(NEWS, ALICE), rows(site.ledger, opinions.excerpts)) == (None, [0])


def test_an_unreviewed_batch_expires_unlearned(database):
    site = Site(database)
    site.report(ALICE, SURE_HAM, *INBOX)
    site.ledger.expire(site.now + timedelta(13))
    assert len(site.held()) == 1
    site.ledger.expire(site.now + timedelta(15))
    assert (site.held(), site.taught(SPAM), rows(site.ledger, opinions.excerpts)) == ([], 0, [0])


@pytest.mark.parametrize("users", [[ALICE], [ALICE, BOB]])
def test_a_mailbox_restore_changes_nothing_until_it_is_approved(sqlite_ledger, users):
    site = Site(sqlite_ledger.database, users)
    site.report(ALICE, SURE_SPAM, NEWS)
    site.rescue(ALICE, SURE_SPAM, NEWS, hint=Hint.RESTORE)
    assert site.held() == [(ALICE, "mailbox-restore", 1)]
    assert (site.lesson(NEWS), site.verdict(NEWS, ALICE)) == (SPAM, Verdict.SPAM)
    review.approve(site.database, 1)
    assert (site.lesson(NEWS), site.verdict(NEWS, ALICE)) == (HAM, None)


def test_the_postmaster_is_asked_about_a_users_rule_once(site):
    site.report(ALICE, UNSURE, letter("news", 1), hint=Hint.USER_RULE)
    assert site.held() == [(ALICE, "user-rule", 1)]
    review.drop(site.database, 1)
    site.report(ALICE, UNSURE, letter("news", 2), hint=Hint.USER_RULE)
    assert (site.held(), site.taught(SPAM), site.verdict(letter("news", 3), ALICE)) == ([], 0, None)


def test_after_a_restore_the_batch_that_it_undid_is_held_and_later_moves_teach(sqlite_ledger, tmp_path):
    site, settings = Site(sqlite_ledger.database, [ALICE]), sqlite_ledger.database.settings
    arrived = datetime.now(UTC) - timedelta(1)
    cli(settings, "backup", tmp_path / "backup")
    site.report(ALICE, SURE_HAM, *INBOX, arrived=arrived)
    cli(settings, "restore", "--force", tmp_path / "backup")
    site.now = datetime.now(UTC)
    site.report(ALICE, SURE_SPAM, *INBOX, arrived=arrived)  # The spoiled model may still be scoring.
    assert (site.taught(SPAM), site.held()) == (0, [(ALICE, "backup-restore", 12)])
    site.report(ALICE, SURE_HAM, *letters("later", 2), arrived=arrived)
    assert site.taught(SPAM) == 2
