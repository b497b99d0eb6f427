"""The sender checks behind real MTAs, with a real DNS server and a model that knows nothing yet."""

import base64
import re
import smtplib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from spamd.config.section import Address
from spamd.gateways.milter_client import MilterSession, Step, greeting, transaction
from tests.end_to_end.stamps import verdict, verdict_headers
from tests.senders.checking import FORGER, HONEST, mail
from tests.senders.signing import SIGNED, key, key_record, sealed, signed
from tests.servers.daemon import Daemon
from tests.servers.dns import Dns, domain_list, host, ip_list, txt
from tests.servers.exim import Exim
from tests.servers.mta import HOST, LOGIN, RECIPIENT
from tests.servers.postfix import Postfix
from tests.servers.process import free_port, wait_until
from tests.servers.sendmail import Sendmail
from tests.servers.verifiers import OpenDkim, OpenDmarc, Rspamd

LISTED, RELAY, LIST_SERVER = "198.51.100.66", "198.51.100.25", "192.0.2.50"
RECORDS = [
    txt("a.example", f"v=spf1 ip4:{HONEST} -all"),
    txt("_dmarc.a.example", "v=DMARC1; p=reject"),
    txt("partner.example", f"v=spf1 ip4:{HONEST} -all"),
    txt("list.example", f"v=spf1 ip4:{LIST_SERVER} -all"),
    host("mx.a.example", HONEST),
    *(key_record(domain) for domain in ("a.example", "partner.example", "list.example")),
    key_record("a.example", "ed"),
    *ip_list("bl.example", LISTED),
    *domain_list("dbl.example", "spam.example"),
]
SITE = f"""
[[dns.lists]]
zone = "bl.example"
kind = "ip"
[[dns.lists]]
zone = "dbl.example"
kind = "domain"
[exempt]
senders = ["partner.example"]
[site]
authserv_ids = ["{HOST}"]
relays = ["{RELAY}"]
"""
XCLIENT = "smtpd_authorized_xclient_hosts = 127.0.0.1\n"
AWKWARD = mail(body="Two  spaces \n.a dot\n\n").replace(b"Subject: Lunch", b"Subject:Lunch \r\n\t at one")
PARTNER = mail("bob@partner.example")
CLAIM = f"Authentication-Results: {HOST}; dmarc=pass header.from=partner.example\r\n".encode()


@pytest.fixture(scope="module")
def dns(module_folder):
    with Dns(module_folder, RECORDS) as dns:
        yield dns


@pytest.fixture(scope="module")
def ports():
    return {name: free_port() for name in ("smtp", "hop", "spamc")}


@pytest.fixture(scope="module")
def daemon(module_folder, dns, ports):
    options = [f"--{name}=inet:127.0.0.1:{ports[name]}" for name in ("smtp", "spamc")]
    options += [f"--next-hop=smtp://127.0.0.1:{ports['hop']}", "--workers=1"]
    with Daemon(module_folder / "daemon", dns.config + SITE, options=options) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def milter(module_folder, daemon):
    with Postfix(module_folder, daemon.milter, main=XCLIENT) as postfix:
        yield postfix


@pytest.fixture(scope="module")
def proxy(module_folder, daemon, ports):
    master = f"127.0.0.1:{ports['hop']} inet n - y - - smtpd\n"
    master += "filter unix - - n - - smtp -o smtp_send_xforward_command=yes\n"
    smtpd = f"-o content_filter=filter:[127.0.0.1]:{ports['smtp']}"
    with Postfix(module_folder, main=XCLIENT, master=master, smtpd=smtpd) as postfix:
        yield postfix


@pytest.fixture(params=["milter", "proxy"])
def postfix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def configure(daemon, dns):
    yield daemon.reload
    daemon.reload(dns.config + SITE)


def deliver(postfix, raw, client, sender="ann@a.example", login=False):
    with smtplib.SMTP("127.0.0.1", postfix.port, local_hostname="mx.a.example", timeout=60) as session:
        assert session.docmd(f"XCLIENT ADDR={client} NAME=[UNAVAILABLE]")[0] == 220
        session.ehlo()
        if login:
            session.login(*LOGIN)
        session.sendmail(sender, RECIPIENT, raw)
    return postfix.delivered()[0]


def relayed(client):
    return f"Received: from mx.a.example (x [{client}])\r\n\tby relay with ESMTP\r\n".encode()


def verdict_on(*arguments, **options):
    return verdict(deliver(*arguments, **options))


def test_spf_tells_a_forgery_from_its_honest_twin(postfix):
    assert verdict_on(postfix, mail(), HONEST) == "untrained"
    assert verdict_on(postfix, mail(), FORGER) == "spam"


@pytest.mark.parametrize(("selector", "form"), [("rsa", "simple/simple"), ("ed", "relaxed/relaxed")])
def test_dkim_carries_forwarded_mail_but_no_forgery(postfix, selector, form):
    raw = signed(
        b"X-Spam-Flag: NO\r\n" + AWKWARD,
        "a.example",
        selector,
        form,
        include_headers=[*SIGNED, b"x-spam-flag"],
    )
    assert verdict_on(postfix, raw, FORGER) == "untrained"
    assert verdict_on(postfix, raw.replace(b"a dot", b"a fee"), FORGER) == "spam"


def test_the_whole_of_a_large_body_is_verified(postfix):
    raw = signed(mail(body=base64.encodebytes(bytes(3_000_000)).decode() + "The end."), "a.example")
    assert verdict_on(postfix, raw, FORGER) == "untrained"
    assert verdict_on(postfix, raw.replace(b"The end.", b"Pay now."), FORGER) == "spam"


@pytest.mark.parametrize("form", ["simple/simple", "relaxed/relaxed"])
def test_mail_that_opendkim_signed(milter, module_folder, form):
    signing = ("a.example", "rsa", key("rsa")[0])
    with (
        OpenDkim(module_folder, signing=signing, more=f"Canonicalization {form}") as signer,
        Postfix(module_folder, signer.address) as senders_mta,
    ):
        raw = senders_mta.relay(AWKWARD).replace(b"\n", b"\r\n")
    assert verdict_on(milter, raw, FORGER) == "untrained"
    assert verdict_on(milter, raw.replace(b"at one", b"at two"), FORGER) == "spam"


def test_a_listed_client_is_spam(postfix):
    stranger = mail("x@stranger.example")
    assert verdict_on(postfix, stranger, LISTED, "x@stranger.example") == "spam"
    assert verdict_on(postfix, stranger, FORGER, "x@stranger.example") == "untrained"


def test_a_link_is_looked_up_once_the_message_is_decoded(postfix, daemon):
    def score_with(link):
        head = b"Content-Type: text/html\r\nContent-Transfer-Encoding: base64\r\n"
        raw = head + mail(body=base64.b64encode(f'<a href="{link}">See</a>'.encode()).decode())
        return float(re.search(rb"score=(\S+)", deliver(postfix, raw, HONEST))[1])

    before = len(daemon.events("verdict"))
    assert score_with("https://www.spam.example/x") > score_with("https://www.fine.example/x")
    assert len(daemon.events("verdict")) == before + 2


def test_behind_a_named_relay_the_real_client_is_checked(postfix):
    assert verdict_on(postfix, relayed(HONEST) + mail(), RELAY) == "untrained"
    assert verdict_on(postfix, relayed(FORGER) + relayed(HONEST) + mail(), RELAY) == "spam"
    assert verdict_on(postfix, relayed(HONEST) + mail(), FORGER) == "spam"


@pytest.mark.parametrize("client", ["127.0.0.1", "10.0.0.7"])
def test_mail_from_a_fetcher_or_an_internal_relay_is_not_junked(postfix, client):
    assert verdict_on(postfix, mail(), client) == "untrained"


def test_a_user_who_logged_in_is_no_forger(milter, proxy, dns):
    dns.asked.clear()
    assert not verdict_headers(deliver(milter, mail(), "203.0.113.99", login=True))
    assert not [name for name in dns.asked if name.startswith("99.")]
    assert not verdict_headers(deliver(proxy, mail(), "203.0.113.99", login=True))


def test_a_list_that_rewrites_subjects_breaks_dkim_and_its_seal_verifies(milter, daemon):
    def passes():
        return daemon.metric("spamd_sender_results_total", check="arc", result="pass")

    posted = signed(mail(), "a.example").replace(b"Subject: ", b"List-Id: <l.list.example>\r\nSubject: [l] ")
    raw, before = sealed(posted, "list.example", "dmarc=pass header.from=a.example"), passes()
    failures = daemon.metric("spamd_sender_results_total", check="dkim", result="fail")
    deliver(milter, raw, LIST_SERVER, "bounces@list.example")
    deliver(milter, raw.replace(b"Hello.", b"Pay me."), LIST_SERVER, "bounces@list.example")
    assert passes() == before + 1
    assert daemon.metric("spamd_sender_results_total", check="dkim", result="fail") == failures + 2


def test_our_own_checks_outrank_a_forged_field(postfix):
    assert verdict_on(postfix, PARTNER, HONEST, "bob@partner.example") == "allowed"
    assert verdict_on(postfix, CLAIM + PARTNER, FORGER, "bob@partner.example") == "untrained"


@pytest.mark.parametrize("kind", ["opendkim", "opendkim with the queue id", "rspamd"])
def test_with_dns_off_the_sites_verifier_is_believed(module_folder, daemon, dns, configure, kind):
    configure("[dns]\nenabled = false\n" + SITE)
    keys = {"rsa._domainkey.partner.example": key("rsa")[1]}
    more = "AlwaysAddARHeader yes\n" + "AuthservIDWithJobID yes" * kind.endswith("id")
    verifier = Rspamd(module_folder, dns) if kind == "rspamd" else OpenDkim(module_folder, keys, more=more)
    main = f"{XCLIENT}smtpd_milters = {verifier.address}, {daemon.milter}"
    with verifier, Postfix(module_folder, main=main) as postfix:
        honest = deliver(postfix, signed(PARTNER, "partner.example"), FORGER)
        assert verdict(honest) == "allowed", honest
        assert verdict_on(postfix, CLAIM + PARTNER, FORGER) == "untrained"


def test_opendmarc_after_opendkim_gives_the_verdict_with_dns_off(module_folder, daemon, dns, configure):
    configure("[dns]\nenabled = false\n" + SITE.replace("partner.example", "a.example"))
    with (
        OpenDkim(module_folder, {"rsa._domainkey.a.example": key("rsa")[1]}) as dkim,
        OpenDmarc(module_folder, dns) as dmarc,
        Postfix(
            module_folder, main=f"{XCLIENT}smtpd_milters = {dkim.address}, {dmarc.address}, {daemon.milter}"
        ) as postfix,
    ):
        for raw, client in ((mail(), HONEST), (signed(mail(), "a.example"), FORGER)):
            assert verdict_on(postfix, raw, client) == "allowed"
        assert verdict_on(postfix, CLAIM.replace(b"partner", b"a") + mail(), FORGER) == "spam"


@pytest.mark.parametrize("socket", ["tcp", "unix"])
def test_mail_that_waits_for_dns_holds_up_no_other(daemon, dns, folder, socket):
    """If they waited in turn, the last would not ask about its link until the first had its verdict."""

    def send(number):
        raw = mail(body=f"https://{socket}{number}-slow.example")
        steps = greeting(HONEST) + transaction(raw, "ann@a.example")
        with MilterSession(running.milter) as session:
            session.run(steps[:-2])
            together.wait()
            session.run(steps[-2:])
            return len({name for name in dns.asked if name.endswith("-slow.example.dbl.example")})

    together, dns.asked, dns.silent = threading.Barrier(20), [], ("-slow.example.dbl.example",)
    on_unix = socket == "unix" and Daemon(folder, dns.config + SITE, milter=f"unix:{folder}/milter")
    with on_unix or nullcontext(daemon) as running, ThreadPoolExecutor(20) as clients:
        assert min(clients.map(send, range(20))) == 20
    dns.silent = ()


def test_silent_dns_delays_little_and_proves_nothing(milter, daemon, dns):
    dns.silent = ("",)
    assert verdict_on(milter, mail("x@new.a.example"), "203.0.113.7", "x@new.a.example") == "untrained"
    wait_until(lambda: daemon.metric("spamd_dns_resolver_silent"))
    dns.silent = ()
    wait_until(lambda: not daemon.metric("spamd_dns_resolver_silent"))
    # A query from the silent time may still be under way, and is shared until it fails.
    wait_until(
        lambda: verdict_on(milter, mail("x@new.a.example"), "203.0.113.7", "x@new.a.example") == "spam"
    )


@pytest.mark.parametrize("helo", [[], [Step(b"H", b"\xff.example\0")]], ids=["none", "not UTF-8"])
def test_a_bounce_with_no_readable_helo_name_does_not_get_round_dmarc(daemon, helo):
    opening = greeting(FORGER)[:-1] + helo
    with MilterSession(daemon.milter) as session:
        reply = session.run(opening + transaction(mail(), sender=""))
    assert reply.headers["X-Spam-Flag"] == "YES"


def test_sendmail_and_exim_show_a_signed_message_as_it_came(module_folder, daemon, ports):
    raw = signed(PARTNER.replace(b"Subject: ", b"Subject:  "), "partner.example", form="simple/simple")
    spamc = Address(f"inet:127.0.0.1:{ports['spamc']}")
    for mta in (Sendmail(module_folder, daemon.milter), Exim(module_folder, spamc)):
        with mta:
            assert verdict(mta.relay(raw)) == "allowed"
            assert verdict(mta.relay(raw.replace(b"Hello", b"Pay"))) == "untrained"


def test_exim_tells_the_client_once_it_is_named_as_a_relay(module_folder, dns, configure, ports):
    configure(dns.config + SITE.replace(RELAY, "127.0.0.1"))
    with Exim(module_folder, Address(f"inet:127.0.0.1:{ports['spamc']}")) as exim:
        assert verdict(exim.relay(relayed(HONEST) + mail(), sender="ann@a.example")) == "untrained"
        for sender in ("ann@a.example", ""):
            assert verdict(exim.relay(relayed(FORGER) + mail(), sender=sender)) == "spam"


def test_commands_on_files_ask_nothing(daemon, dns):
    dns.asked.clear()
    for command in ("check", "explain"):
        daemon.cli(command, stdin=signed(mail("x@file.example"), "file.example"), check=False)
    assert not [name for name in dns.asked if "file.example" in name]
