"""Day one, impersonation, standing and outgoing mail, through real Postfix with a real DNS server."""

import json
import smtplib

import pytest

from tests import samples
from tests.end_to_end.stamps import score, verdict, verdict_headers
from tests.servers.daemon import Daemon
from tests.servers.dns import Dns, host, ip_list, txt
from tests.servers.mta import RECIPIENT
from tests.servers.postfix import Postfix
from tests.servers.process import wait_until

HONEST, FORGER, LISTED, LIST = "192.0.2.1", "203.0.113.1", "203.0.113.66", "198.51.100.1"
DOMAINS = (
    "example.org",
    "examp1e.org",
    "deals.example",
    "work.example",
    "supplier.example",
    "suplier.example",
)
RECORDS = [
    *(txt(domain, f"v=spf1 ip4:{HONEST} ip4:{LISTED} -all") for domain in DOMAINS),
    *(txt(f"_dmarc.{domain}", "v=DMARC1; p=reject") for domain in DOMAINS),
    txt("lists.example", f"v=spf1 ip4:{LIST} -all"),
    host("client.example.net", HONEST),
    *ip_list("bl.example", LISTED),
]
SITE = """
[[dns.lists]]
zone = "bl.example"
kind = "ip"
[site]
domains = ["example.org"]
protected_names = ["Chief Officer"]
traps = ["gone@example.org"]
[outgoing]
defer = true
"""
XCLIENT = """
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_relay_restrictions = permit_sasl_authenticated, reject_unauth_destination
default_transport = discard
"""


@pytest.fixture(scope="module")
def dns(module_folder):
    with Dns(module_folder, RECORDS) as server:
        yield server


def arrive(postfix, raw, client, sender, to=RECIPIENT):
    with postfix.connect() as smtp:
        assert smtp.docmd(f"XCLIENT ADDR={client}")[0] == 220
        smtp.ehlo()
        smtp.sendmail(sender, to, raw)
    (delivered,) = postfix.delivered()
    return delivered


def ham_from(sender, head=b""):
    return head + samples.ham(100).replace(b"colleague2@work.example", sender.encode())


def test_a_site_with_no_lessons_catches_forgeries_and_trains_itself_on_them(folder, dns):
    with Daemon(folder, dns.config + SITE) as daemon, Postfix(folder, daemon.milter, main=XCLIENT) as postfix:

        def judged(number, client, to=RECIPIENT):
            return verdict(arrive(postfix, samples.spam(number), client, "a@deals.example", to))

        def spam_lessons():
            return json.loads(daemon.cli("status", "--json").stdout)["sources"]["sample"]["spam"]

        assert [judged(0, HONEST), judged(1, FORGER), judged(2, LISTED)] == ["untrained", "spam", "spam"]
        assert judged(3, HONEST, "gone@example.org") == "untrained"
        assert {judged(number, FORGER) for number in range(4, 34)} == {"spam"}
        wait_until(lambda: daemon.metric("spamd_model_lessons") == 26, "one network's quota, and the trap's")
        assert spam_lessons() == 26
        for number in range(20):
            (folder / f"{number}.eml").write_bytes(samples.ham(number))
        daemon.cli("learn", "--ham", *folder.glob("*.eml"))
        wait_until(lambda: daemon.metric("spamd_model_ready"), "a trained model")
        assert verdict(arrive(postfix, samples.ham(100), HONEST, "a@work.example")) == "ham"
        assert judged(100, HONEST) == "spam"


def test_impersonation_standing_and_the_sites_own_mail(folder, dns, trained):
    with (
        trained(folder, dns.config + SITE) as daemon,
        Postfix(folder, daemon.milter, main=XCLIENT) as postfix,
    ):

        def judged(sender, client, head=b"", mail_from=None):
            return verdict(
                arrive(postfix, ham_from(sender, head), client, mail_from or sender.strip(">").split("<")[-1])
            )

        def by_list():
            return judged("alice@example.org", LIST, b"List-Id: <talk.lists.example>\r\n", "b@lists.example")

        private, question = (
            "Chief Officer <chief@supplier.example>",
            samples.message(RECIPIENT, "Offer?", "notes", "q1"),
        )
        reply = b"In-Reply-To: <q1@example.org>\r\n" + samples.spam(100)
        assert [judged("chief@example.org", client) for client in (HONEST, FORGER)] == ["ham", "spam"]
        assert [judged("chief@examp1e.org", HONEST), judged(private, HONEST), by_list()] == ["spam"] * 3
        assert judged("a@suplier.example", HONEST) == "ham"
        before = arrive(postfix, reply, HONEST, "a@deals.example")

        postfix.send(
            question,
            to=["chief@supplier.example", "talk@lists.example", RECIPIENT],
            sender=RECIPIENT,
            login=True,
        )
        assert verdict_headers(postfix.delivered()[0]) == []
        wait_until(lambda: by_list() == "ham", "standing from the site's own mail")
        assert [judged(private, HONEST), judged(private, FORGER), judged("a@suplier.example", HONEST)] == [
            "ham",
            "spam",
            "spam",
        ]
        arrive(postfix, reply, HONEST, "a@deals.example")

        def shares():
            found = json.loads(daemon.cli("history", "--from", "deals.example", "--json").stdout)
            return len(found) == 2 and ["answers a message" in json.dumps(one["reasons"]) for one in found]

        assert wait_until(shares, "the history") == [True, False]
        assert score(before) > 0.9

        def is_deferred(number):
            try:
                postfix.send(samples.spam(number), sender=RECIPIENT, login=True)
            except smtplib.SMTPDataError as refusal:
                return refusal.smtp_code == 451
            return verdict_headers(postfix.delivered()[0])

        assert not any(map(is_deferred, range(100, 105)))
        wait_until(lambda: is_deferred(105), "the hijacked login to be deferred")
        assert daemon.metric("spamd_outgoing_suspect", sign="spam") == 1
        assert "alice" in daemon.events("login looks hijacked")[0]["login"]
        assert "alice" in daemon.cli("status").stdout
        postfix.submit(samples.ham(101))
        assert verdict_headers(postfix.delivered()[0]) == []
