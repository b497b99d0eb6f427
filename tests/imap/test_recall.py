"""Recall on each kind of server: what it lists, moves and leaves, and that the watcher is not misled."""

from datetime import UTC, datetime, timedelta

import pytest
from imapclient import IMAPClient

from spamd.admin import recall
from spamd.admin.mailboxes import fetch_messages
from spamd.errors import SpamdError
from spamd.imap import auto_recall
from spamd.imap.accounts import all_accounts
from spamd.labels import Verdict
from spamd.mail.delivery import Delivery
from spamd.mail.features import features
from spamd.mail.headers import header, value
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.store.history import records, search
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.ledger import Ledger
from tests.imap.site import DELETED, HAM, SEEN, SPAM, dovecot_only
from tests.samples import ham, spam

PHISH = spam()
VARIANT = PHISH.replace(b"<spam0@", b"<variant@") + b"for you\r\n"
BY_POSTMASTER = ("spam", "postmaster")


def users(site, count):
    some = [site.user().sync() for _ in range(count)]
    site.configure(imap={"accounts": [user.table for user in some]})
    return some


def send(raw, *some, authenticated=False):
    """Deliver it, and return the id of its record in the history."""
    mail, history = parse(raw), some[0].site.context.history.store
    record = Record(
        datetime.now(UTC), Verdict.HAM, sender=mail.sender, subject=mail.subject, digest=digest(raw)
    )
    record.recipients = tuple(f"{user.name}@example.org" for user in some)
    record.message_id, record.signature = (
        value(header(raw), "message-id").strip("<>"),
        features(mail).signature,
    )
    record.delivery = Delivery(authenticated=authenticated)
    records.write(history, [record])
    for user in some:
        user.deliver(raw).sync()
    return search.by_digests(history, [record.digest])[record.digest][0].id


def live(user, folder):
    user.client.select_folder(folder, readonly=True)
    return len(user.client.search("UNDELETED"))


def test_a_recall_moves_what_it_listed_is_no_users_move_and_can_be_undone(any_site):
    site = any_site
    alice, bob, carol, dave = users(site, 4)
    number = send(PHISH, alice, carol, dave)
    send(VARIANT, bob)
    send(ham(), alice)
    alice.flag("INBOX", DELETED, ham()).flag("INBOX", SEEN, PHISH)
    bob.create("Work").move("INBOX", "Work").sync()
    carol.move("INBOX", "Trash").sync()
    dave.flag("INBOX", SEEN).sync().delete("INBOX").sync()

    plan = recall.plan(site.settings, number)
    assert {
        one.user.partition("@")[0]: (
            one.folder and one.folder.split("/")[-1],
            one.read,
            one.exact,
            bool(one.copy),
        )
        for one in plan.deliveries
    } == {
        alice.name: ("INBOX", True, True, True),
        bob.name: ("Work", False, False, True),
        carol.name: ("Trash", False, True, False),
        dave.name: (None, True, True, False),
    }
    assert len(recall.plan(site.settings, number, exact=True).copies) == 1
    result = recall.carry_out(site.database, plan)
    assert result[1:] == (2, 0, True, [])
    assert [live(user, "Junk") for user in (alice.sync(), bob.sync(), carol)] == [1, 1, 0]
    assert len(site.server.messages(alice.name)) == 1, "it expunged other mail"
    assert site.counts() == {BY_POSTMASTER: 1}

    assert recall.undo(site.database, result.id)[1:] == (2, 0, True, [])
    assert (live(alice.sync(), "INBOX"), live(bob.sync(), "Work"), site.lessons()) == (1, 1, {})
    assert {act for _, act in site.acts(VARIANT)} == {"delivered", "recalled", "restored"}
    with pytest.raises(SpamdError, match="undone already"):
        recall.undo(site.database, result.id)
    bob.move("Work", "Junk").sync()
    assert (bob.name, "reported") in site.acts(VARIANT)


@dovecot_only
@pytest.mark.parametrize("authenticated", [False, True])
def test_the_real_mail_that_a_phish_imitates_stays(site, authenticated):
    alice, bob, carol = users(site, 3)
    number = send(PHISH, alice, authenticated=authenticated)
    send(VARIANT, bob, authenticated=authenticated)
    send(VARIANT.replace(b"@deals.example", b"@bank.example"), carol, authenticated=True)
    plan = recall.plan(site.settings, number)
    assert {copy.account.name for copy in plan.copies} == {alice.name, bob.name}
    assert [one.user for one in plan.deliveries if one.other_sender] == [carol.name]
    assert len(recall.plan(site.settings, number, any_sender=True).copies) == 3


def test_without_move_the_original_is_only_flagged(site, monkeypatch):
    (alice,) = users(site, 1)
    number = send(PHISH, alice)
    alice.append("INBOX", ham(), flags=[DELETED]).client.select_folder("Junk")
    client = IMAPClient
    can = client.has_capability
    monkeypatch.setattr(
        client,
        "has_capability",
        lambda self, name: name not in ("MOVE", "UIDPLUS", "UNSELECT") and can(self, name),
    )
    recall.carry_out(site.database, recall.plan(site.settings, number))
    assert (live(alice.sync(), "INBOX"), len(site.server.messages(alice.name)), live(alice, "Junk")) == (
        0,
        2,
        1,
    )
    assert (alice.name, "reported") not in site.acts(PHISH)


def test_what_users_do_before_and_after_is_theirs(site):
    alice, bob = users(site, 2)
    number = send(PHISH, alice)
    send(VARIANT, bob)
    plan = recall.plan(site.settings, number)
    alice.move("INBOX", "Trash").deliver(PHISH)
    result = recall.carry_out(site.database, plan)
    assert (result.moved, result.left, live(alice, "INBOX"), live(alice, "Trash")) == (1, 1, 1, 1)
    bob.sync().move("Junk", "INBOX").sync()
    assert site.lesson(VARIANT) == HAM
    assert recall.undo(site.database, result.id)[1:3] == (0, 1)


@dovecot_only
def test_a_recall_that_is_undone_between_two_passes_hides_no_later_report(site):
    (alice,) = users(site, 1)
    result = recall.carry_out(site.database, recall.plan(site.settings, send(PHISH, alice)))
    recall.undo(site.database, result.id)
    alice.sync().move("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 1}


@dovecot_only
def test_a_message_that_the_history_lacks_is_found_and_a_failing_account_is_named(site, tmp_path):
    alice, bob = site.user().append("INBOX", PHISH, days=90), site.user(password_file=str(tmp_path / "none"))
    site.configure(imap={"accounts": [alice.table, bob.table]})
    plan = recall.plan(site.settings, PHISH.replace(b"\r\n", b"\n"))
    assert [problem.names for problem in plan.problems] == [[bob.name]]
    assert (recall.carry_out(site.database, plan).moved, site.lesson(PHISH)) == (1, BY_POSTMASTER)
    with pytest.raises(SpamdError, match="no message in the history"):
        recall.plan(site.settings, 77)


def test_a_message_is_fetched_by_its_record(site):
    alice, bob = users(site, 2)
    numbers = send(PHISH, alice, bob), send(ham(), alice)
    alice.delete("INBOX")
    with History.open(site.settings) as history:
        found = fetch_messages(history, [search.by_id(history, one) for one in numbers])
    assert found[numbers[0]][-len(PHISH) :] == PHISH
    assert "no longer in the mailbox" in found[numbers[1]]


@dovecot_only
def test_an_automatic_recall_takes_only_unread_copies_that_the_model_calls_spam(site, monkeypatch):
    def run():
        ledger = Ledger(site.database)
        ledger.record_scores({lesson.digest: 0.5 for lesson in ledger.lessons()})  # As the trainer does.
        auto_recall.recall_reported(site.context, all_accounts(site.settings.imap))
        return [live(user, "Junk") for user in (bob, carol, dave, erin)]

    monkeypatch.setattr(auto_recall, "_DELAY", timedelta(0))
    site.score = lambda mail: 0.6 if "bank" in mail.sender else 0.95
    alice, bob, carol, dave, erin = users(site, 5)
    send(PHISH, alice, bob, carol)
    send(VARIANT, dave)
    send(PHISH.replace(b"deals.example", b"bank.example"), erin)
    carol.flag("INBOX", SEEN)
    assert run() == [0, 0, 0, 0]
    alice.move("INBOX", "Junk").sync()
    assert run() == run() == [1, 0, 1, 0]
    bob.sync(), dave.sync()
    assert site.counts() == {SPAM: 1}
    (made,) = recall.past_recalls(site.database)
    assert (made.automatic, recall.undo(site.database, made.id).moved, site.counts()) == (True, 2, {SPAM: 1})
