import re

import pytest

from tests.senders.checking import mail
from tests.senders.signing import key_record, sealed

RECORDS = [key_record("list.example"), key_record("forward.example")]
PASSED = "dkim=pass header.d=a.example; spf=fail smtp.mailfrom=b.example; dmarc=pass header.from=a.example"
ONCE = sealed(mail(), "list.example", PASSED)
TWICE = sealed(ONCE.replace(b"Hello.", b"Changed."), "forward.example", "spf=pass smtp.mailfrom=list.example")


def test_a_whole_chain_gives_its_last_sealers_word(verify):
    found = verify(ONCE)
    assert (found.arc, found.sealer, found.attested) == ("pass", "list.example", ("a.example",))
    assert found.attests("a.example")
    assert not found.proves("a.example")
    found = verify(TWICE)
    assert (found.arc, found.sealer, found.attested) == ("pass", "forward.example", ("list.example",))
    assert verify(mail()).arc == "none"


@pytest.mark.parametrize(
    "raw",
    [
        ONCE.replace(b"Hello.", b"Pay me."),
        ONCE.replace(b"spf=fail", b"spf=pass"),
        TWICE.replace(b"spf=fail", b"spf=pass"),
        TWICE.replace(b"i=1;", b"i=3;"),
        TWICE.replace(b"cv=pass", b"cv=fail"),
        re.sub(rb"ARC-Seal:", b"X-Seal:", TWICE, count=1),
        b"ARC-Authentication-Results: i=1; list.example; dkim=pass header.d=bank.example\r\n" + ONCE,
        sealed(mail(), "keyless.example", PASSED),
    ],
    ids=["body", "report", "earlier report", "gap", "cv", "no seal", "second report", "no key"],
)
def test_a_chain_that_was_tampered_with_attests_nothing(verify, raw):
    found = verify(raw)
    assert (found.arc, found.sealer, found.attested) == ("fail", "", ())


def test_a_failure_of_dns_is_no_failure_of_the_chain(verify, dns):
    dns.broken = ("down.example",)
    assert verify(sealed(mail(), "down.example", PASSED)).arc == "unknown"
