import pytest

from spamd.gateways.spamc.envelope import envelope_of

DELIVERED = b"From x@y.example Mon\nReturn-Path: <x@y.example>\nDelivered-To: alice@example.org\n"


@pytest.mark.parametrize(
    ("user", "top", "recipients"),
    [
        ("bob@example.org", DELIVERED, ("bob@example.org",)),
        ("alice", DELIVERED, ("alice@example.org",)),
        ("bob", DELIVERED, ("bob",)),
        ("nobody", DELIVERED + b"X-Envelope-To: forged@example.org\nReceived: x\n", ()),
        ("", b"", ()),
    ],
)
def test_the_user_is_the_recipient(user, top, recipients):
    assert envelope_of(user, top + b"Subject: x\n\nx", explain=False).recipients == recipients
