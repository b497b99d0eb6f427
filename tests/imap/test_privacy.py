"""What is stored of a user's mail goes when the mail does. The history hears what the user did."""

import time

import msgspec
from sqlalchemy import func, select

from spamd.imap import purge, records, scan
from spamd.imap.records import SUMMARY
from spamd.labels import Label, Source
from spamd.learning import traffic
from spamd.store import schema, watching
from spamd.store.database import StoreError
from spamd.store.history import actions, search
from spamd.store.ledger import Ledger
from tests.imap.site import HAM_SAMPLE, SEEN, SPAM, SPAM_SAMPLE, dovecot_only, marked
from tests.imap.test_sampling import sent_message
from tests.samples import ham, spam
from tests.servers.process import wait_until
from tests.store.lessons import vote


def purged(site):
    purge.purge_samples(site.database, time.time())
    return site.counts()


def test_a_deleted_sample_goes_within_a_day_at_one_rebuild_a_day(site, later):
    alice = (
        site.user()
        .create("Archive")
        .append("INBOX", *map(ham, range(4)), spam(), flags=[SEEN], days=9)
        .sync()
    )
    alice.move("INBOX", "Junk", spam()).sync().delete("Junk").move("INBOX", "Archive", ham(0))
    alice.delete("INBOX", ham(1)).sync()
    assert (purged(site), site.lesson(ham(1))) == ({HAM_SAMPLE: 3, SPAM: 1}, None)
    head = Ledger(site.database).head()
    alice.move("INBOX", "Trash").sync()
    assert (purged(site), Ledger(site.database).head()) == ({HAM_SAMPLE: 3, SPAM: 1}, head)
    later(1)
    assert (purged(site), site.lesson(ham(0))) == ({HAM_SAMPLE: 1, SPAM: 1}, HAM_SAMPLE)
    with site.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.excerpts)) == 2


@dovecot_only
def test_the_running_watcher_purges_by_itself(site):
    alice = site.user().append("INBOX", ham(), flags=[SEEN], days=9).sync().delete("INBOX").sync()
    with site.watching(alice.table):
        wait_until(lambda: not site.lessons(), "the purge")


@dovecot_only
def test_the_samples_of_an_emptied_junk_folder_go_however_few_are_left(site):
    alice = site.user().append("Junk", *map(spam, range(5))).append("INBOX", spam(5)).sync()
    alice.move("INBOX", "Junk").sync()
    assert purged(site) == {SPAM_SAMPLE: 5, SPAM: 1}
    alice.delete("Junk").sync()
    assert purged(site) == {SPAM: 1}


@dovecot_only
def test_plain_spam_that_has_stayed_in_junk_replaces_the_deleted_samples(site, later):
    site.user().sync()
    alice = site.user().append("Junk", *map(spam, range(3)), days=30).sync()
    site.score = lambda mail: 0.95 if mail.sender.startswith("offers10@") else 1.0
    alice.append("Junk", *(marked(spam(number)) for number in range(10, 12)), days=9)
    alice.append("Junk", *(marked(spam(number)) for number in range(12, 16))).sync()
    assert purged(site) == {SPAM_SAMPLE: 3}
    for number in range(3):
        alice.delete("Junk", spam(number))
    alice.sync()
    assert (purged(site), site.lesson(spam(11))) == ({SPAM_SAMPLE: 1}, SPAM_SAMPLE)
    for days in (9, 10):
        later(days)
        alice.append("INBOX", ham(days)).sync()
        assert (purged(site), site.lesson(spam(10))) == ({SPAM_SAMPLE: 3}, None)


@dovecot_only
def test_a_sample_that_the_sender_checks_took_goes_too(site, alice):
    forgeries = [marked(spam(number)) for number in range(2)]
    Ledger(site.database).teach([vote(raw, Label.SPAM, Source.SAMPLE, traffic.TEACHER) for raw in forgeries])
    alice.append("Junk", *forgeries).sync().delete("Junk", spam(0)).sync()
    assert (purged(site), site.lesson(spam(1))) == ({SPAM_SAMPLE: 1}, SPAM_SAMPLE)


def test_a_sample_of_sent_mail_goes_too(site):
    site.feedback(learn_sent=True)
    alice = site.user().append("Sent", sent_message("bob@example.net")).sync().renumber("Sent").sync()
    assert purged(site) == {("ham", "sent"): 1}
    alice.delete("Sent").sync()
    assert not purged(site)


def test_a_sample_is_followed_beyond_the_window(site, monkeypatch):
    monkeypatch.setattr(records, "MOST_RECORDS", 3)
    monkeypatch.setattr(scan, "MOST_RECORDS", 3)
    alice = site.user().append("INBOX", ham(0), ham(1), flags=[SEEN], days=9).sync()
    alice.append("INBOX", *map(ham, range(2, 8))).sync().renumber("INBOX").sync()
    assert purged(site) == {HAM_SAMPLE: 2}
    alice.delete("INBOX", ham(0)).sync()
    assert (purged(site), site.lesson(ham(1))) == ({HAM_SAMPLE: 1}, HAM_SAMPLE)


def test_the_first_releases_records_decode_and_its_samples_are_found(site, later):
    alice = (
        site.user().append("INBOX", *map(ham, range(4)), flags=[SEEN], days=9).append("INBOX", spam()).sync()
    )
    revision, rows = watching.load(site.database, alice.account.key)
    old = msgspec.msgpack.decode(rows.pop(SUMMARY))
    old = {key: old[key] for key in ("marks", "unsettled", "looked", "first_sample_taken", "day", "taught")}
    old["marks"] = {name: state[:2] for name, state in old["marks"].items()}
    released = {SUMMARY: msgspec.msgpack.encode(old)}
    for key, row in rows.items():
        record = msgspec.msgpack.decode(row)[:9]
        released[key] = (
            msgspec.msgpack.encode(record) if record[3][0][1] > 2 else None
        )  # It pruned the oldest.
    watching.save(site.database, alice.account.key, "test", revision, released, 0)

    alice.delete("INBOX", ham(0)).delete("INBOX", ham(2)).move("INBOX", "Junk", spam()).sync()
    assert purged(site) == {HAM_SAMPLE: 2, SPAM: 1}
    alice.delete("INBOX", ham(1)).sync()
    later(1)
    assert (purged(site), site.lesson(ham(3))) == ({HAM_SAMPLE: 1, SPAM: 1}, HAM_SAMPLE)


@dovecot_only
def test_an_erased_account_leaves_no_record(site, alice):
    bob = site.user().sync().deliver(ham()).sync()
    alice.deliver(ham()).sync()
    assert watching.erase(site.database, [alice.name]) == 2
    assert (watching.names(site.database), alice.records(), len(bob.records())) == ({bob.name}, {}, 1)


def test_the_history_hears_where_mail_turned_up_and_what_its_user_did(site, alice):
    alice.deliver(spam()).deliver(marked(ham())).sync().flag("INBOX", SEEN).sync().move(
        "INBOX", "Junk"
    ).sync()
    alice.move("Junk", "INBOX", ham()).sync().flag("INBOX", r"\Answered").delete("Junk").sync()
    assert site.acts(spam()) == [(alice.name, act) for act in ("delivered", "read", "reported", "deleted")]
    assert {act for _, act in site.acts(ham())} == {"junked", "rescued", "answered"}


@dovecot_only
def test_a_history_that_fails_costs_no_lesson(site, alice, monkeypatch):
    def fail(*_):
        raise StoreError("the disk is full")

    monkeypatch.setattr(actions, "note", fail)
    monkeypatch.setattr(search, "by_digests", fail)
    alice.deliver(spam()).sync().move("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 1}
