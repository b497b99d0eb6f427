"""How long the checks wait, and how much they ask."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from spamd.senders import by_dns, resolver, spf
from spamd.senders.authentication import Authentication
from tests.senders.checking import FORGER, HONEST, Checker, mail
from tests.senders.signing import key_record, sealed, signed
from tests.servers.dns import Dns, host, mx, txt
from tests.servers.process import wait_until

RECORDS = [
    txt("a.example", "v=spf1 include:one.example -all"),
    txt("one.example", "v=spf1 include:two.example -all"),
    txt("two.example", f"v=spf1 ip4:{HONEST} -all"),
    txt("_dmarc.a.example", "v=DMARC1; p=reject"),
    host("mx.a.example", HONEST),
    key_record("a.example"),
    txt("bomb.example", "v=spf1 " + " ".join(f"mx:m{n}.example" for n in range(10)) + " -all"),
    *(mx(f"m{n}.example", f"h{n}-{m}.example") for n in range(10) for m in range(10)),
    *(host(f"h{n}-{m}.example", "192.0.2.200") for n in range(10) for m in range(10)),
]
SIGNED = signed(mail(), "a.example")


@pytest.fixture
def fresh(dns):
    """Checks with an empty cache."""
    dns.asked, dns.delay, dns.silent = [], 0, ()
    with Checker(dns) as checker:
        yield checker


def questions(dns):
    return [name for name in dns.asked if name]  # The test of the resolver asks about the root.


def resolver_is_silent():
    return REGISTRY.get_sample_value("spamd_dns_resolver_silent")


def test_spf_runs_to_its_end_before_the_message_comes(fresh, dns):
    fresh.begin(HONEST)
    wait_until(lambda: {"two.example", "1.2.0.192.in-addr.arpa"} <= set(dns.asked))


def test_answers_are_shared_and_kept(fresh, dns):
    dns.delay = 0.02
    with ThreadPoolExecutor(20) as clients:
        list(clients.map(lambda _: fresh.begin(HONEST), range(20)))
    found = fresh(SIGNED, HONEST)
    assert (found.spf, found.dkim, found.dmarc, found.reverse_dns, found.helo) == ("pass",) * 5
    assert dns.asked.count("two.example") < 5  # c-ares asks again if a busy machine is slow to answer.
    dns.silent = ("",)
    assert fresh(SIGNED, HONEST) == found


def test_a_result_is_kept_no_longer_than_its_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(resolver, "_SHORTEST_TTL", 0.2)
    with Dns(tmp_path, [txt("a.example", "v=spf1 -all")], ttl=0) as dns, Checker(dns) as verify:
        assert verify().spf == "fail"
        dns.publish([txt("a.example", "v=spf1 +all")])
        wait_until(lambda: verify().spf == "pass")


def test_a_policy_that_expires_while_a_forger_stalls_still_applies(tmp_path, monkeypatch):
    monkeypatch.setattr(resolver, "_SHORTEST_TTL", 0.2)
    with Dns(tmp_path, RECORDS, ttl=0) as dns, Checker(dns) as verify:
        dns.silent, dns.delay = ("tarpit.example",), 0.05
        assert verify(sender="x@tarpit.example").dmarc == "fail"


def test_a_senders_silent_dns_costs_the_wait_and_hides_no_forgery(fresh, dns):
    dns.silent = ("tarpit.example",)
    started = time.monotonic()
    found = fresh(signed(mail(), "tarpit.example"), helo="tarpit.example", sender="x@tarpit.example")
    assert time.monotonic() - started < 2 * by_dns.WAIT
    assert (found.spf, found.dkim, found.helo, found.dmarc) == ("unknown", "unknown", "unknown", "fail")
    assert not resolver_is_silent()
    assert fresh(SIGNED, HONEST).dmarc == "pass"


def test_a_silent_resolver_is_not_asked_until_it_is_back(fresh, dns):
    assert fresh(client=HONEST).spf == "pass"
    dns.silent = ("",)
    found = fresh(mail("x@new.example"), sender="x@new.example")
    assert (found.spf, found.dmarc, found.reverse_dns) == ("unknown",) * 3
    wait_until(resolver_is_silent)
    assert fresh(SIGNED, sender="x@later.example") == Authentication(FORGER)
    assert "later.example" not in dns.asked
    dns.silent = ()
    wait_until(lambda: not resolver_is_silent())
    assert fresh(SIGNED).dmarc == "pass"


def test_the_queries_of_spf_are_limited_and_dmarc_keeps_its_own(fresh, dns):
    found = fresh(sender="x@bomb.example")
    assert (found.spf, found.dmarc) == ("unknown", "fail")
    assert len(set(questions(dns))) <= spf.MAX_QUERIES + 5


def test_a_reload_turns_dns_off_or_names_another_server(fresh, dns, tmp_path):
    assert fresh().spf == "fail"
    with Dns(tmp_path, [txt("a.example", "v=spf1 +all")]) as other:
        fresh.configure(other, enabled=False)
        assert fresh(SIGNED) == Authentication(FORGER)
        assert not other.asked
        fresh.configure(other)
        assert fresh().spf == "pass"


def test_a_relay_is_never_checked_in_place_of_the_sender(dns):
    relayed = f"Received: from mx.a.example (x [{HONEST}]) by relay\r\n".encode() + mail()
    dns.asked, dns.delay, dns.silent = [], 0, ()
    with Checker(dns, relays=["198.51.100.25"]) as verify:
        found = verify(relayed, "198.51.100.25", "relay.example.org")
        assert (found.client, found.spf, found.helo) == (HONEST, "pass", "pass")
        assert verify(relayed, FORGER).spf == "fail"
    assert not [name for name in dns.asked if "198" in name or "relay" in name]


def test_a_fault_in_the_checks_leaves_the_client_and_no_result(fresh, monkeypatch):
    monkeypatch.setattr(by_dns, "author_domains", None)
    assert fresh(SIGNED) == Authentication(FORGER)


SEALED = sealed(SIGNED, "a.example", "dkim=pass header.d=a.example")
DAMAGE = st.sampled_from([b"", b";", b"=", b"\xff", b"\r\n", b"; l=-1;", b"; x=z;", b"@", b"..", b'"', b"("])


@given(st.lists(st.tuples(st.integers(0, len(SEALED)), DAMAGE), max_size=4), st.text(max_size=8))
@settings(max_examples=200, derandomize=True, deadline=None)
def test_no_damage_makes_a_check_raise(verify, changes, text):
    def failures():
        return REGISTRY.get_sample_value("spamd_errors_total", {"component": "sender checks"})

    raw, before = SEALED, failures()
    for at, piece in changes:
        raw = raw[:at] + piece + raw[at + 1 :]
    assert verify(raw, helo=text, sender=f"{text}@{text}.example").client == FORGER
    assert failures() == before
