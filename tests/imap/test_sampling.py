"""What is learned without a move: the first sample, kept mail, sent mail and report folders."""

import pytest

from spamd.imap import login, records, session
from spamd.learning import policy
from spamd.mail.features import correspondent
from spamd.store import correspondents, selection
from spamd.store.ledger import Ledger
from tests.imap.site import HAM, HAM_SAMPLE, SEEN, SPAM, SPAM_SAMPLE, dovecot_only, marked
from tests.samples import ham, message, spam
from tests.servers.cyrus import Cyrus


def sent_message(to, body="see you at the library", more=""):
    return f"From: Me <me@example.org>\r\nTo: {to}\r\nSubject: Lunch\r\n{more}\r\n{body}\r\n".encode()


def forget_everything(site):
    ledger = Ledger(site.database)
    selection.forget(ledger, selection.chosen(ledger, selection.Selection()))


@pytest.mark.parametrize("name", ["always-toe", "noham-toe"])
def test_on_first_sight_junk_is_spam_and_read_kept_mail_is_ham(any_site, name):
    any_site.feedback(policy=name)
    alice = any_site.user().create("Archive").append("Junk", spam(0), marked(spam(1)))
    alice.append("INBOX", ham(0), marked(spam(2)), flags=[SEEN], days=9).append("INBOX", ham(1), days=9)
    alice.append("Archive", ham(2), flags=[SEEN], days=400).append("INBOX", spam(3), flags=[SEEN])
    alice.append("Trash", spam(4), flags=[SEEN], days=9).append(
        "INBOX", spam(5), flags=[SEEN, "$Junk"], days=9
    )
    alice.sync()
    assert any_site.counts() == {SPAM_SAMPLE: 1, HAM_SAMPLE: 2}
    assert [any_site.lesson(raw) for raw in (spam(0), ham(0), ham(2))] == [SPAM_SAMPLE, *[HAM_SAMPLE] * 2]


def test_the_first_sample_is_the_newest_mail_and_is_taken_once(site, monkeypatch, later):
    monkeypatch.setattr(policy, "first_samples", lambda _: 5)
    alice = (
        site.user().fill("INBOX", map(ham, range(30)), "S", days=9).fill("Junk", map(spam, range(30)), days=9)
    )
    alice.sync().renumber("INBOX", "Junk").restart()
    later(2)
    alice.sync()
    assert site.counts() == {SPAM_SAMPLE: 5, HAM_SAMPLE: 5}
    assert all(site.lesson(write(29)) and not site.lesson(write(0)) for write in (spam, ham))


def test_a_new_site_whose_mail_all_bears_todays_date_still_starts(site):
    site.user().append("INBOX", ham(), flags=[SEEN]).sync()
    assert site.counts() == {HAM_SAMPLE: 1}


def test_under_none_nothing_is_learned_until_the_policy_changes(site):
    site.feedback(policy="none")
    alice = site.user().append("Junk", spam()).append("Sent", sent_message("bob@example.net")).sync()
    assert (site.lessons(), correspondents.everyone(site.database)) == ({}, [])
    site.feedback(policy="none", first_sample=True)
    alice.sync()
    assert (site.counts(), len(correspondents.everyone(site.database))) == ({SPAM_SAMPLE: 1}, 1)


def test_mail_is_sampled_days_after_it_was_read_not_after_it_came(site, alice, later):
    alice.append("INBOX", ham(0), ham(1), spam(), days=20).sync()
    alice.flag("INBOX", SEEN, ham(0)).flag("INBOX", SEEN, spam()).sync()
    assert not site.lessons()
    alice.move("INBOX", "Trash", spam()).sync().restart()
    later(3.1)
    alice.sync()
    assert (site.counts(), site.lesson(ham(0))) == ({HAM_SAMPLE: 1}, HAM_SAMPLE)


@pytest.mark.parametrize("feedback", [{"policy": "noham-toe"}, {"sampling": False}])
def test_without_sampling_no_ham_is_learned_after_the_start(site, feedback):
    site.feedback(learn_sent=True, **feedback)
    alice = site.user().sync().append("INBOX", ham(), flags=[SEEN], days=9)
    alice.append("Sent", sent_message("bob@example.net")).sync()
    assert not site.lessons()


def test_spam_that_we_missed_and_nobody_moved_is_not_sampled(site, alice):
    site.score = lambda mail: 0.99 if "deals" in mail.sender else 0.01
    alice.append("INBOX", marked(spam(), "ham"), marked(ham(0), "unsure"), ham(1), flags=[SEEN], days=9)
    alice.append("INBOX", marked(ham(2), "unsure"), flags=[SEEN, r"\Answered"], days=9).sync()
    assert site.counts() == {HAM_SAMPLE: 2}
    assert site.lesson(ham(1)) == site.lesson(ham(2)) == HAM_SAMPLE


def test_sampling_is_bounded_each_day(site, alice, later):
    alice.fill("INBOX", map(ham, range(50)), "S", days=9).sync().restart()
    alice.sync()
    assert site.counts() == {HAM_SAMPLE: 20}
    later(1)
    alice.restart()
    alice.sync()
    assert site.counts() == {HAM_SAMPLE: 40}


def test_a_report_replaces_the_users_own_sample(site):
    site.user().append("INBOX", spam(), flags=[SEEN], days=9).sync().move("INBOX", "Junk").sync()
    assert site.counts() == {SPAM: 1}


def test_sent_gives_correspondents_as_they_stood_when_mail_arrived(site):
    before, after = (message("bob@example.net", "Hello", word, word) for word in ("before", "after"))
    alice = site.user().append("Sent", sent_message("Bob <BOB@example.net>, me@example.org"), days=10)
    alice.append("Sent", sent_message("pest@deals.example", more="Auto-Submitted: auto-replied\r\n"))
    alice.append("INBOX", before, flags=[SEEN], days=12).append("INBOX", after, flags=[SEEN], days=8)
    alice.append("INBOX", sent_message("carol@example.net"), flags=[SEEN], days=8).sync()
    assert correspondents.everyone(site.database) == [correspondent("bob@example.net")]
    known = {lesson.mail.text: lesson.known_sender for lesson in Ledger(site.database).lessons()}
    assert known == {"before": False, "after": True}


def test_the_text_of_sent_mail_is_learned_only_on_request_and_never_its_headers(site):
    site.user().append("Sent", sent_message("bob@example.net", "not asked for")).sync()
    site.feedback(learn_sent=True)
    site.user().sync().append("Sent", sent_message("bob@example.net")).sync()
    (lesson,) = Ledger(site.database).lessons()
    assert (lesson.label, lesson.source, lesson.mail.text) == ("ham", "sent", "see you at the library")
    assert not lesson.mail.sender
    assert not lesson.mail.fields


def test_a_forgotten_lesson_comes_back_only_with_a_fresh_move(site):
    alice = site.user().append("Junk", spam(0)).append("INBOX", ham(), flags=[SEEN], days=9).sync()
    alice.append("INBOX", spam(1)).sync().move("INBOX", "Junk", spam(1)).sync()
    assert len(site.lessons()) == 3
    forget_everything(site)
    alice.renumber("INBOX", "Junk").restart()
    alice.sync()
    site.user().append("Junk", spam(0)).sync()
    assert not site.lessons()
    alice.move("Junk", "INBOX", spam(1)).sync().move("INBOX", "Junk", spam(1)).sync()
    assert site.counts() == {SPAM: 1}
    alice.move("Junk", "INBOX", spam(0)).move("INBOX", "Junk", spam(0)).sync()
    assert site.counts() == {SPAM: 2}


def test_a_shared_report_folder_teaches_once_through_the_account_that_names_it(site, alice):
    alice.create("Public/Spam", "Public/Ham")
    public = site.server.public_prefix
    desk = site.user(spam_reports=[f"{public}Spam"], ham_reports=[f"{public}Ham"]).create("Done").sync()
    alice.deliver(spam()).deliver(marked(ham())).sync()
    alice.move("INBOX", "Public/Spam").copy("Junk", "Public/Ham").sync()
    assert not site.lessons()
    desk.sync().move("Public/Spam", "Done").move("Public/Ham", "Done").sync()
    assert (site.lesson(spam()), site.lesson(ham())) == (SPAM, HAM)
    assert {lesson.teacher for lesson in Ledger(site.database).lessons()} == {desk.name}


def test_folders_named_in_the_config_may_be_nested_and_not_ascii(any_site):
    alice = any_site.user(junk=["Почта/Хлам"], trash=["Müll & Co"])
    junk = alice.client.list_folders()[0][1].decode().join(["Почта", "Хлам"])
    odd = "say hi" if isinstance(any_site.server, Cyrus) else 'say "hi"'  # Cyrus allows no quotes.
    alice.create(junk, "Müll & Co", "[2024", odd).sync().append(odd, spam()).sync()
    alice.move(odd, junk).sync().move(junk, "Müll & Co").sync()
    assert any_site.counts() == {SPAM: 1}
    alice.move("Müll & Co", "[2024").sync()
    assert any_site.counts() == {HAM: 1}


def test_of_a_huge_message_only_the_start_is_fetched(site, alice):
    huge = spam() + b"0123456789" * 7 + b"\r\n"
    huge += huge[-72:] * (2 * session.MESSAGE_BYTES // 72)
    alice.fill("Junk", [huge])
    sizes = []

    def weigh(connection):
        fetch = connection.message
        connection.message = lambda *where: (raw := fetch(*where), sizes.append(len(raw)))[0]

    alice.sync(weigh)
    assert (site.lesson(huge), sizes) == (SPAM_SAMPLE, [session.MESSAGE_BYTES])


@dovecot_only  # Cyrus refuses to store them.
def test_odd_messages_hold_up_nothing(site, alice):
    odd = [b"", b"\r\n", b"no header", b"\xff\x00\xfe: \x00\r\n\r\n", b"To: " + b"(" * 90_000 + b"\r\n\r\nx"]
    alice.fill("Junk", odd).fill("Sent", odd).fill("INBOX", odd, "S", days=9).append("Junk", spam()).sync()
    assert site.lesson(spam()) == SPAM_SAMPLE


def test_the_records_level_off_and_outlive_their_mail_by_a_month(site, alice, monkeypatch, later):
    monkeypatch.setattr(records, "MOST_RECORDS", 10)
    alice.append("INBOX", spam()).sync().move("INBOX", "Junk").sync()
    sizes = []
    for batch in range(0, 100, 20):
        alice.fill("INBOX", map(ham, range(batch, batch + 20)))
        alice.fill("Junk", (marked(spam(batch + number + 1)) for number in range(20))).sync()
        sizes.append(len(alice.records()))
    assert sizes == [21] * 5
    alice.move("Junk", "INBOX", spam()).sync()
    assert site.lesson(spam()) == HAM
    alice.delete("INBOX").delete("Junk").sync().restart()
    later(records.GONE_DAYS + 1)
    assert not alice.sync().records()


def test_a_junk_folder_that_cannot_be_opened_is_a_failure_but_stops_no_other(site, alice):
    def refuse_junk(connection):
        examine = connection.examine
        connection.examine = lambda name: None if name.endswith("Junk") else examine(name)

    alice.append("INBOX", ham(), flags=[SEEN], days=9).append("Junk", spam())
    with pytest.raises(login.ImapError, match=r"will not open the folder '.*Junk'"):
        alice.sync(refuse_junk)
    assert site.counts() == {HAM_SAMPLE: 1}
    alice.sync()
    assert site.counts() == {HAM_SAMPLE: 1, SPAM_SAMPLE: 1}
