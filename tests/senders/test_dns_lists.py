import pytest
from prometheus_client import REGISTRY

from spamd.config.dns import DnsList, Zone
from spamd.senders import dns_lists, watchdog
from tests.senders.checking import FORGER, HONEST, Checker, mail
from tests.servers.dns import Dns, domain_list, ip_list, listed, txt
from tests.servers.process import wait_until

KEYED = "abcdefghij0123456789abcdef.paid.example"
RECORDS = [
    *ip_list("bl.example", FORGER, "2001:db8::66"),
    listed("bl.example", "192.0.2.10", "127.0.0.10"),
    listed("bl.example", "192.0.2.11", "127.255.255.254"),
    *ip_list("good.example", HONEST),
    *ip_list(KEYED, FORGER),
    *domain_list("dbl.example", "spam.example"),
    *domain_list("dwl.example", "a.example"),
    listed("closed.example", ""),
    listed("parked.example", "", "192.0.2.80"),
    listed("refusing.example", "", "127.255.255.254"),
    listed("odd.example", "always.example"),
    txt("a.example", f"v=spf1 ip4:{HONEST} -all"),
]
LISTS = [
    {"zone": "BL.example.", "kind": "ip"},
    {"zone": "good.example", "kind": "ip", "allow": True},
    {"zone": "dbl.example", "kind": "domain"},
    {"zone": "dwl.example", "kind": "domain", "allow": True},
]


@pytest.fixture(scope="module")
def verify(dns):
    with Checker(dns, lists=LISTS) as checker:
        yield checker


def hits(listings):
    return [(hit.zone, hit.kind, hit.entry, hit.allow) for hit in listings]


def set_aside(zone):
    return REGISTRY.get_sample_value("spamd_dns_list_set_aside", {"zone": zone})


@pytest.mark.parametrize("client", [FORGER, "2001:db8::66"])
def test_a_listed_client(verify, client):
    assert hits(verify(client=client).listings) == [("bl.example", "client", client, False)]


@pytest.mark.parametrize("client", ["192.0.2.9", "192.0.2.11", "127.0.0.2"])
def test_no_entry_an_error_code_and_an_internal_client_give_no_listing(verify, client):
    assert not verify(client=client).listings


def test_an_allow_list_speaks_for_a_domain_only_when_it_is_proved(verify):
    assert hits(verify(client=HONEST).listings) == [
        ("good.example", "client", HONEST, True),
        ("dwl.example", "sender", "a.example", True),
    ]
    assert not verify(client="192.0.2.9").listings
    assert not verify.last.listed_links(["https://a.example"])


def test_the_domains_of_senders_and_links(verify):
    hit = ("dbl.example", "sender", "spam.example", False)
    assert hits(verify(mail("x@news.spam.example"), "192.0.2.9").listings) == [hit]
    assert hits(verify(client="192.0.2.9", sender="x@spam.example").listings) == [hit]
    links = ["https://a.example", "http://192.0.2.1", "https://user@WWW.spam.example:8080"]
    assert hits(verify.last.listed_links(links)) == [("dbl.example", "link", "spam.example", False)]


def test_a_sender_with_silent_dns_leaves_time_for_its_links(dns):
    dns.silent, dns.delay = ("tarpit.example",), 0.01
    with Checker(dns, lists=LISTS) as verify:
        assert verify(sender="x@tarpit.example").spf == "unknown"
        assert verify.last.listed_links(["https://spam.example"])
    dns.silent, dns.delay = (), 0


def test_the_queries_for_links_are_limited(verify, dns):
    verify()
    dns.asked.clear()
    verify.last.listed_links([f"https://link{number}.example" for number in range(500)])
    assert 0 < len(dns.asked) <= dns_lists.MAX_QUERIES


def test_codes_choose_the_answers_and_a_key_is_never_shown(dns):
    with Checker(dns, lists=[{"zone": "bl.example", "codes": ["127.0.0.10/31"]}, {"zone": KEYED}]) as verify:
        assert [hit.code for hit in verify(client="192.0.2.10").listings] == ["127.0.0.10"]
        assert [hit.zone for hit in verify(client=FORGER).listings] == ["paid.example"]


@pytest.mark.parametrize(
    ("zone", "problem"),
    [
        ("closed.example", "lists everything"),
        ("parked.example", "192.0.2.80"),
        ("refusing.example", "127.255.255.254"),
        ("empty.example", "lacks its test entry"),
        ("down.example", "does not answer"),
    ],
)
def test_a_list_that_answers_wrongly_is_set_aside(dns, zone, problem):
    dns.broken = ("down.example",)
    assert problem in dns_lists.fault_of(DnsList(Zone(zone)), [dns.address]).problem
    with Checker(dns, lists=[{"zone": zone}]) as verify:
        assert not verify().listings
        wait_until(lambda: set_aside(zone))
        dns.asked.clear()
        assert not verify(client="192.0.2.9").listings
        assert not [name for name in dns.asked if name.endswith(zone) and "192" in name]
    assert not set_aside(zone)


def test_a_domain_list_may_have_a_test_entry_of_its_own(dns):
    assert dns_lists.fault_of(DnsList(Zone("odd.example"), "domain"), [dns.address])
    assert not dns_lists.fault_of(
        DnsList(Zone("odd.example"), "domain", test="always.example"), [dns.address]
    )


def test_a_list_is_tested_again_and_taken_back(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "RETEST_SOUND", 0.05)
    monkeypatch.setattr(watchdog, "RETEST_WRONG", 0.05)
    monkeypatch.setattr(watchdog, "RETEST_SILENT", 0.05)
    sound = ip_list("bl.example", FORGER)
    with Dns(tmp_path, sound) as dns, Checker(dns, lists=LISTS[:1]) as verify:
        assert verify().listings
        dns.publish([listed("bl.example", "")])
        wait_until(lambda: set_aside("bl.example"))
        assert not verify().listings
        dns.publish(sound)
        wait_until(lambda: verify().listings)
        assert not set_aside("bl.example")
