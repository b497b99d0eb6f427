import pytest

from spamd.config.section import Network
from spamd.senders.relays import Client, public, real_client

RELAYS = (Network("10.0.0.0/24"), Network("198.51.100.25"))
RELAY = Client("10.0.0.2", "relay.example.org", "ann@a.example")
FORGED = "from mx.bank.example (mx.bank.example [192.0.2.200]) by relay.example.org"


def behind(*received, client=RELAY, own_received=False):
    head = "".join(f"Received: {one}\r\n" for one in received).encode()
    return real_client(client, head, RELAYS, own_received)


@pytest.mark.parametrize("address", ["192.0.2.1", "198.51.100.1", "203.0.113.1", "2001:db8::1", "8.8.8.8"])
def test_the_documentation_ranges_are_public(address):
    assert str(public(address)) == address


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "::1",
        "10.1.1.1",
        "192.168.1.1",
        "100.64.0.1",
        "fe80::1",
        "fd00::1",
        "::ffff:10.1.1.1",
        "x",
    ],
)
def test_an_internal_address_is_no_sender_and_its_fields_are_not_believed(address):
    assert behind(FORGED, client=Client(address)) is None


@pytest.mark.parametrize(
    ("received", "helo"),
    [
        ("from hello (name.example [203.0.113.5])\r\n\tby relay (Postfix) with ESMTPS id 1", "hello"),
        ("from [192.0.2.200] (unknown [203.0.113.5]) by relay (Postfix) with ESMTP", "[192.0.2.200]"),
        ("from hello (user@name.example [203.0.113.5] (may be forged)) by relay (8.17)", "hello"),
        ("from hello ([203.0.113.5]) by relay (8.17)", "hello"),
        ("from name.example ([203.0.113.5]:4000 helo=hello) by relay with esmtp (Exim 4.96)", "hello"),
        ("from [203.0.113.5] (port=4000 helo=[192.0.2.200]) by relay with esmtp", "[192.0.2.200]"),
        ("from [203.0.113.5] (helo=[192.0.2.200]) by relay with esmtp", "[192.0.2.200]"),
        ("from unknown (HELO hello) (203.0.113.5) by relay with SMTP", "hello"),
        ("from name.example (HELO hello) ([203.0.113.5]) by relay with ESMTP", "hello"),
        ("from hello (203.0.113.5) by relay (10.0.0.2) with Microsoft SMTP Server", "hello"),
        ('from hello (x [203.0.113.5]) (Client CN "by x with ESMTPSA") by relay with ESMTPS', "hello"),
    ],
)
def test_the_client_is_read_from_each_mtas_form(received, helo):
    assert behind(received, FORGED) == ("203.0.113.5", helo, "ann@a.example")


def test_the_walk_passes_named_relays_only():
    outer = "from edge (edge [198.51.100.25]) by relay"
    assert behind(outer, "from six (six [IPv6:2001:DB8::5]) by edge", FORGED).address == "2001:db8::5"
    assert behind("from pc (pc [10.9.9.9]) by relay", FORGED) is None
    assert behind("by relay (Postfix, from userid 33) id 1", FORGED) is None
    assert behind(outer) is None
    assert behind(FORGED, client=Client("203.0.113.5")).address == "203.0.113.5"


def test_the_sender_that_a_relay_noted_outranks_the_one_that_it_gave():
    received = "from [203.0.113.5] (helo=x) by relay with esmtp (envelope-from <bob@b.example>) id 1"
    assert behind(received).sender == "bob@b.example"


def test_a_user_who_logged_in_is_not_checked_as_a_server():
    received = "from pc (home [203.0.113.5]) (using TLSv1.3) by mx (Postfix) with ESMTPSA id 1"
    assert behind(received) is None
    assert behind(received, client=Client("203.0.113.5"), own_received=True) is None
    assert behind(received, client=Client("203.0.113.5"), own_received=False).address == "203.0.113.5"
