import pytest

from spamd.config.proxy import NextHop


@pytest.mark.parametrize(
    ("text", "lmtp", "address"),
    [
        ("smtp://127.0.0.1:10025", False, "inet:127.0.0.1:10025"),
        (" LMTP://mail.example.org:24/", True, "inet:mail.example.org:24"),
        ("smtp://[::1]:25", False, "inet:[::1]:25"),
        ("lmtp:///run/dovecot/lmtp", True, "unix:/run/dovecot/lmtp"),
    ],
)
def test_a_next_hop_names_a_protocol_and_a_socket(text, lmtp, address):
    assert (NextHop(text).lmtp, NextHop(text).address) == (lmtp, address)


@pytest.mark.parametrize("text", ["127.0.0.1:25", "smtp://host", "smtps://host:465", "lmtp://"])
def test_a_bad_next_hop_is_refused_with_the_forms_that_work(text):
    with pytest.raises(ValueError, match="write smtp://HOST:PORT"):
        NextHop(text)
