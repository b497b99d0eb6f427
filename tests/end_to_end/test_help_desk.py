"""The help desk's tickets, each answered by its command, on real Postfix, Dovecot and DNS."""

import json
import re
import shlex
import smtplib
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest import mock

import pytest

from spamd.config import Settings
from spamd.filter.record import TEST_QUEUE_ID
from spamd.gateways.milter_client import deliver
from tests import samples
from tests.end_to_end.stamps import score, verdict
from tests.servers.daemon import Daemon
from tests.servers.dns import Dns, txt
from tests.servers.dovecot import Dovecot
from tests.servers.postfix import Postfix
from tests.servers.process import wait_until
from tests.store.lessons import cli

USERS = ("alice", "bob", "erica")
SUPPLIER, STRANGER, SCANNER = "93.184.216.1", "93.184.217.2", "93.184.218.3"
CONFIG = """
[site]
domains = ["example.org"]
[feedback]
first_sample = false
[imap]
interval = 0.2
"""
#: An entry takes effect within this many seconds.
PROMISED = 2

numbers = count(1000)


def mail(sender, like=samples.ham, subject=None):
    """A message whose text alone makes it good mail, or spam."""
    number = next(numbers)
    head, _, body = like(number).decode().replace("\r", "").partition("\n\n")
    return samples.message(sender, subject or re.search("Subject: (.*)", head)[1], body, f"n{number}")


@dataclass
class Site:
    daemon: Daemon
    postfix: Postfix
    dovecot: Dovecot

    def run(self, *arguments, **options):
        with mock.patch("spamd.cli.owner.act_as"):  # This process must stay root, for the servers' sake.
            return cli(Settings(data=self.daemon.data), *arguments, **options)

    def change(self, *arguments):
        said = self.run(*arguments)
        time.sleep(PROMISED)
        return said

    def history(self, *options):
        return json.loads(self.run("history", "--json", *options))

    def send(self, raw, *users, client=STRANGER):
        sender = re.search(rb"From: (\S+)", raw)[1].decode()
        with self.postfix.connect() as smtp:
            smtp.docmd(f"XCLIENT ADDR={client}")
            smtp.ehlo()
            smtp.sendmail(sender, [f"{user}@example.org" for user in users], raw)
        wait_until(lambda: not self.postfix.queued(), "delivery")

    def receive(self, raw, user="alice", also=(), **options):
        """Return the folder in which it lands, and our verdict on it."""
        self.send(raw, user, *also, **options)
        folder, copy = self.find(raw, user)
        return folder, verdict(copy)

    def find(self, raw, user):
        name = re.search(rb"Message-ID: \S+", raw)[0]
        everything = (
            (folder, one) for folder in ("INBOX", "Junk") for one in self.dovecot.messages(user, folder)
        )
        (found,) = (pair for pair in everything if name in pair[1])
        return found


@pytest.fixture(scope="module")
def site(module_folder, trained):
    records = [txt("supplier.example", f"v=spf1 ip4:{SUPPLIER} ?all")]
    with Dns(module_folder, records) as dns, Dovecot(module_folder, USERS) as dovecot:
        daemon = trained(module_folder, CONFIG + dns.config + "".join(map(dovecot.account, USERS)))
        for like in (samples.spam, samples.ham):  # From many senders, so that the text decides.
            (lessons := module_folder / f"more-{like.__name__}").mkdir()
            for number in range(30):
                (lessons / f"{number}.eml").write_bytes(
                    mail(f"desk@firm-{'abcdefghij'[number % 10] * 3}.example", like)
                )
        daemon.cli("learn", "--spam", module_folder / "more-spam", "--ham", module_folder / "more-ham")
        transport, main = (
            f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}",
            "smtpd_authorized_xclient_hosts = 127.0.0.1",
        )
        with daemon, Postfix(module_folder, daemon.milter, transport, main) as postfix:
            site = Site(daemon, postfix, dovecot)
            states = lambda: [one["state"] for one in json.loads(site.run("status", "--json"))["accounts"]]  # noqa: E731
            wait_until(lambda: states() == ["watching"] * len(USERS), "the watcher's first pass")
            yield site


def test_where_is_the_mail_from_this_sender_at_about_this_time_and_why(site):
    raw = b"X-Spam-Status: No, score=0.1 required=5.0 tests=none\r\n" + mail(
        "anna@lost.example", samples.spam
    )
    site.send(mail("other@lost.example"), "alice")
    assert site.receive(raw) == ("Junk", "spam")
    since, until = ((datetime.now(UTC) + timedelta(minutes=offset)).isoformat() for offset in (-10, 10))
    ticket = "--from", "anna@lost.example", "--since", since, "--until", until
    (found,) = wait_until(lambda: [one for one in site.history(*ticket) if one["users"]], "the record")
    assert (found["to"], found["verdict"], found["client"]) == (["alice@example.org"], "spam", STRANGER)
    assert round(found["score"], 3) == score(site.find(raw, "alice")[1])
    assert f"{found['queue_id']}: to=<alice@example.org>" in site.postfix.log
    assert found["other_filter"] == {"name": "SpamAssassin", "verdict": "ham"}
    assert any(reason["weight"] > 0 for reason in found["reasons"])
    assert re.search(r"(?s)reached the threshold.*junked +alice", site.run("explain", found["id"]))

    site.dovecot.move("alice", "Junk", "INBOX", ["FROM", "anna@lost.example"])
    wait_until(lambda: re.search("rescued +alice", site.run("explain", found["id"])), "the rescue")
    report = json.loads(site.run("report", "--json"))
    assert report["most_rescued"] == [{"sender": "anna@lost.example", "times": 1}]
    assert report["total"]["other_filter"]["spam_only_to_us"]["users_sided_with_other"] == 1


def test_never_junk_this_supplier(site):
    def invoice(sender, client):
        return site.receive(mail(sender, samples.spam), "bob", client=client)

    assert invoice("billing@supplier.example", SUPPLIER) == ("Junk", "spam")
    assert invoice("scans@plain.example", SCANNER) == ("Junk", "spam")
    wait_until(lambda: site.history("--from", "plain.example"), "the record")
    assert "not authenticated" not in site.run("allow", "supplier.example", "--note", "Ticket 1")
    offer = site.run("allow", "plain.example").partition("run: spamd ")[2]
    site.change(*shlex.split(offer))
    assert invoice("billing@supplier.example", SUPPLIER) == ("INBOX", "allowed")
    assert invoice("scans@plain.example", SCANNER) == ("INBOX", "allowed")
    assert invoice("billing@supplier.example", STRANGER) == ("Junk", "spam")
    assert invoice("scans@plain.example", STRANGER) == ("Junk", "spam")


def test_block_this_domain_for_everyone_and_for_one_user(site):
    site.run("block", "pushy.example")
    site.run("block", "flood.example", "--reject")
    site.change("block", "news.example", "--for", "alice@example.org")
    assert site.receive(mail("a@mail.pushy.example"), "bob", also=["alice"]) == ("Junk", "spam")
    assert site.receive(mail("a@news.example"), "alice") == ("Junk", "spam")
    assert site.receive(mail("a@news.example"), "bob") == ("INBOX", "ham")
    assert site.receive(mail("a@news.example"), "bob", also=["alice"]) == ("INBOX", "ham")
    with pytest.raises(smtplib.SMTPDataError, match="rejected"):
        site.send(mail("a@flood.example"), "alice")
    wait_until(lambda: site.history("--from", "flood.example"), "the record")
    (blocked,) = site.history("--from", "news.example", "--verdict", "spam")
    assert blocked["why"].endswith("entry: block news.example for alice@example.org.")
    assert "pushy.example" not in site.run("lessons")


def test_doctors_mail_is_not_counted_and_no_sender_can_pass_for_it(site):
    raw = b"Received: by mx.example.org (Postfix) id doctor\r\n" + mail("doctor@spamd.invalid")
    assert deliver(site.daemon.milter, mail("doctor@spamd.invalid"), queue_id=TEST_QUEUE_ID).headers
    site.send(raw, "alice")
    (found,) = wait_until(lambda: site.history("--from", "spamd.invalid"), "the record")
    assert found["client"] == STRANGER
    everything = len(site.history())
    assert json.loads(site.run("report", "--json"))["total"]["received"] == everything
    assert site.daemon.metric("spamd_verdicts_total") == everything


def test_a_locked_history_delays_no_mail_and_no_lesson(site):
    with closing(sqlite3.connect(site.daemon.data / "history.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert site.receive(mail("a@meanwhile.example"), "bob") == ("INBOX", "ham")
        (site.daemon.folder / "lesson.eml").write_bytes(mail("a@lesson.example", samples.spam))
        site.run("learn", "--spam", site.daemon.folder / "lesson.eml")
        assert "a@lesson.example" in site.run("lessons")
        assert site.history("--from", "meanwhile.example") == []
    wait_until(lambda: site.history("--from", "meanwhile.example"), "the record")


def test_erase_this_person(site):
    private = mail("clinic@health.example", subject="Your appointment").replace(b"alice@", b"erica@")
    site.send(private, "erica")
    site.send(mail("all@staff.example"), "erica", "bob")
    site.send(mail("erica@example.org"), "bob")
    site.run("block", "ex@partner.example", "--for", "erica@example.org")
    wait_until(lambda: any(one["users"] for one in site.history("--from", "health.example")), "the watcher")
    site.dovecot.move("erica", "INBOX", "Junk", ["FROM", "clinic@health.example"])
    wait_until(lambda: "clinic@health.example" in site.run("lists"), "her preference")
    wait_until(lambda: "reported" in str(site.history("--from", "health.example")), "her report")
    site.daemon.reload(site.daemon.config.read_text().replace(site.dovecot.account("erica"), ""))

    assert "--yes" in site.run("erase", "erica@example.org", status=1)
    assert site.history("--to", "erica@example.org")
    site.daemon.cli("erase", "Erica@example.org", "--yes")

    for command in "history --json", "lessons --json", "lists", "status --json", "report", "review":
        assert not re.search("erica|health.example", site.run(*command.split())), command
    assert [one["to"] for one in site.history("--from", "staff.example")] == [["bob@example.org"]]
    for file in site.daemon.data.glob("*.db*"):
        assert not re.search(rb"erica|health\.example", file.read_bytes()), file
