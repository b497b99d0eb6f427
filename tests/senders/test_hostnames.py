import pytest

from tests.senders.checking import FORGER, HONEST
from tests.servers.dns import host, ptr

RECORDS = [host("mx.a.example", HONEST), host("six.a.example", "2001:db8::1"), ptr(FORGER, "mx.a.example")]


@pytest.mark.parametrize(
    ("client", "result", "name"),
    [
        (HONEST, "pass", "mx.a.example"),
        ("2001:DB8:0::1", "pass", "six.a.example"),
        (FORGER, "fail", ""),
        ("192.0.2.9", "none", ""),
        ("127.0.0.1", "unknown", ""),
    ],
)
def test_a_reverse_name_must_lead_back(verify, client, result, name):
    found = verify(client=client)
    assert (found.reverse_dns, found.hostname) == (result, name)


@pytest.mark.parametrize(
    ("client", "helo", "result"),
    [
        (HONEST, "MX.a.example", "pass"),
        (HONEST, "pool.a.example", "pass"),
        (FORGER, "mx.a.example", "neutral"),
        (FORGER, "pool.a.example", "none"),
        (HONEST, f"[{HONEST}]", "neutral"),
        (FORGER, f"[{HONEST}]", "fail"),
        (HONEST, "DESKTOP-1", "fail"),
        (HONEST, HONEST, "fail"),
        (HONEST, None, "unknown"),
    ],
)
def test_helo(verify, client, helo, result):
    assert verify(client=client, helo=helo).helo == result


def test_a_reverse_zone_that_fails_is_no_evidence(verify, dns):
    dns.broken = ("100.51.198.in-addr.arpa",)
    assert verify(client="198.51.100.1").reverse_dns == "unknown"
