"""A message that cannot be fetched or parsed stops nothing and loses no report. Wrappers are opened."""

import os
import time
from email import message_from_bytes
from email.message import EmailMessage

import pytest
from imapclient import exceptions

from spamd.imap import parser
from spamd.store.ledger import Ledger
from tests.imap.site import SPAM, SPAM_SAMPLE, dovecot_only
from tests.samples import spam


def wrapped(subject, *inside, **parameters):
    outer = EmailMessage()
    outer["From"], outer["To"], outer["Subject"] = "bob@example.org", "desk@example.org", subject
    outer["Message-ID"] = "<wrapper@example.org>"
    outer.set_content("See the attachment.")
    outer.make_mixed()
    for raw in inside:
        outer.attach(part := EmailMessage())
        part.set_content(message_from_bytes(raw), params=parameters)
    return outer.as_bytes().replace(b"\n", b"\r\n")


def thrice(user, tamper=lambda session: None):
    return user.sync(tamper).sync(tamper).sync(tamper)


@dovecot_only
def test_a_file_that_the_server_cannot_read_is_skipped_named_and_tried_again(site, alice, later):
    alice.append("INBOX", *map(spam, range(3))).sync().move("INBOX", "Junk")
    files = site.server.maildir(alice.name, "Junk").glob("[cn]*/*")
    (bad,) = (file for file in files if b"<spam1@" in file.read_bytes())
    bad.chmod(0)
    thrice(alice)
    assert (site.counts(), site.lesson(spam(1))) == ({SPAM: 2}, None)
    assert "skipped UID 2 in 'Junk' (the server does not give it)" in site.warnings()
    bad.chmod(0o600)
    later(1)
    alice.sync()
    assert (site.counts(), site.warnings()) == ({SPAM: 3}, "")


@pytest.mark.parametrize("item", ["BODY.PEEK[HEADER]", "BODY.PEEK[]"])
@dovecot_only
def test_an_empty_reply_loses_no_report(site, alice, item):
    def answer_nothing(session):
        fetch = session.client.fetch
        session.client.fetch = lambda uids, items, *more: (
            {} if item in str(items) else fetch(uids, items, *more)
        )

    alice.deliver(spam()).sync().move("INBOX", "Junk").sync(answer_nothing)
    assert not site.lessons()
    alice.sync()
    assert (site.counts(), site.warnings()) == ({SPAM: 1}, "")


@dovecot_only
def test_many_refused_messages_hold_up_no_other_and_are_forgotten_once_deleted(site, alice, monkeypatch):
    alice.append("INBOX", *map(spam, range(9))).sync().move("INBOX", "Junk")
    client = type(alice.client)
    fetch = client.fetch

    def refuse(self, uids, items, *more):
        if "BODY" in str(items) and min(uids) < 9:
            raise exceptions.IMAPClientError("NO")
        return fetch(self, uids, items, *more)

    monkeypatch.setattr(client, "fetch", refuse)
    thrice(thrice(alice))
    assert site.counts() == {SPAM: 1}
    assert "and 5 more" in site.warnings()
    alice.delete("Junk").sync()
    assert not site.warnings()


@dovecot_only
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda: time.sleep(600), "parsing it took over 0.7 s"), (lambda: os._exit(1), "cannot be parsed")],
)
def test_a_message_that_hangs_or_kills_the_parser_is_skipped(site, monkeypatch, fault, cause):
    parse = parser.parse
    monkeypatch.setattr(parser, "parse", lambda raw: fault() if b"<spam0@" in raw else parse(raw))
    site.configure(daemon={"deadline": 0.7})
    alice = site.user().sync().append("INBOX", spam(0), spam(1)).sync().move("INBOX", "Junk")
    thrice(alice)
    assert (site.lesson(spam(0)), site.lesson(spam(1))) == (None, SPAM)
    assert cause in site.warnings()


@dovecot_only
def test_the_original_is_learned_out_of_another_filters_wrapper_and_can_be_taken_back(site, alice):
    site.feedback(policy="noham-toe")
    alice.append(
        "Junk", wrapped("*****SPAM*****", spam(), x_spam_type="original").replace(b"x_spam_", b"x-spam-")
    )
    alice.sync()
    (lesson,) = Ledger(site.database).lessons()
    assert (site.lesson(spam()), lesson.mail.sender) == (SPAM_SAMPLE, "offers0@deals.example")
    alice.move("Junk", "INBOX").sync()
    assert not site.lessons()


@dovecot_only
def test_a_forward_is_opened_in_a_report_folder_and_nowhere_else(site):
    forward = wrapped("Fwd: look", spam(0), spam(1))
    desk = site.user(spam_reports=["Reports"]).create("Reports").sync().append("Reports", forward).sync()
    assert (site.counts(), site.lesson(spam(0)), site.lesson(spam(1))) == ({SPAM: 2}, SPAM, SPAM)
    desk.append("Junk", wrapped("Fwd: more", spam(2))).sync()
    assert (len(site.lessons()), site.lesson(spam(2))) == (3, None)
