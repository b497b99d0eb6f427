import pytest

from spamd.config.dns import NameServer, Zone


@pytest.mark.parametrize(
    ("text", "server"),
    [
        (" 192.0.2.1 ", "192.0.2.1:53"),
        ("127.0.0.1:5353", "127.0.0.1:5353"),
        ("2001:DB8::53", "[2001:db8::53]:53"),
        ("[::1]:5353", "[::1]:5353"),
    ],
)
def test_a_server_is_an_address_with_or_without_a_port(text, server):
    assert NameServer(text) == server


@pytest.mark.parametrize("text", ["", "ns.example.org", "127.0.0.1:0", "127.0.0.1:70000", "192.0.2.0/24"])
def test_a_bad_server_is_refused_with_the_forms_that_work(text):
    with pytest.raises(ValueError, match="write an IP address"):
        NameServer(text)


@pytest.mark.parametrize("text", ["", "https://bl.example", "bl..example", "bl.example=127.0.0.2"])
def test_a_bad_zone_is_refused(text):
    with pytest.raises(ValueError, match="is not a DNS name"):
        Zone(text)
