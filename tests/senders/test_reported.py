import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.config.site import Site
from spamd.senders.authentication import Authentication, Result
from spamd.senders.reported import with_reported
from tests.senders.checking import FORGER, mail

SITE = Site(authserv_ids=("MX.example.org",))
CLIENT_ONLY = Authentication(FORGER)
ID = "Authentication-Results: mx.example.org"
DKIM, DMARC = f"{ID}; dkim=pass header.d=a.example", f"{ID}; dmarc=pass header.from=a.example"
OWN = f"Received: from x (x [{FORGER}]) by mx.example.org"
OLDER = "Received: from y (y [192.0.2.9]) by mx.example.org"


def read(*fields, ours=CLIENT_ONLY, own_received=False):
    return with_reported(ours, "".join(f"{one}\r\n" for one in fields).encode() + mail(), SITE, own_received)


@pytest.mark.parametrize(
    "field",
    [
        f'{ID};\r\n\tdkim=pass (2048-bit key; unprotected) header.d=a.example header.b="a;b/c"',
        f"{ID}/4Xy12; dmarc=pass (p=reject dis=none) header.from=a.example",
        f"{ID}; spf=pass smtp.mailfrom=a.example",
        f'{ID};\r\n\tspf=pass (mx: domain of "a@b" (yes)) smtp.mailfrom="x+y=z@a.example"',
        f"{ID} 1; dkim=fail header.d=b.example; DKIM = Pass header.i=@A.example",
        "authentication-results:\r\n mx.example.org (amavis); dkim/1=pass header.d=a.example",
    ],
)
def test_every_form_of_a_pass_is_read(field):
    assert read(field).proves("a.example")
    assert not read(field).proves("b.example")


@pytest.mark.parametrize(
    "value",
    [
        "=?utf-8?q?mx.example.org;_dkim=3Dpass_header.d=3Da.example?=",
        f"=?utf-8?b?{base64.b64encode(b'mx.example.org').decode()}?=; dkim=pass header.d=a.example",
        '"x" mx.example.org; dkim=pass header.d=a.example',
        '"mx.example.org; dkim=pass header.d=a.example"',
        '"mx.example.org"; dkim=pass header.d=a.example',
        '"mx.example\\.org"; dkim=pass header.d=a.example',
        "(x) mx.example.org; dkim=pass header.d=a.example",
        "(mx.example.org) other.example; dkim=pass header.d=a.example",
        "mx.example.org.other.example; dkim=pass header.d=a.example",
        "mx.example.org other.example; dkim=pass header.d=a.example",
        "\x0cmx.example.org; dkim=pass header.d=a.example",
        "spf=pass smtp.mailfrom=a.example; dkim=pass header.d=a.example",
        'mx.example.org; spf=none smtp.mailfrom="; dkim=pass header.d=a.example "@b.example',
        "mx.example.org; dkim=none (a (b) ; dkim=pass header.d=a.example )",
        'mx.example.org; dkim=pass reason=" header.d=a.example " header.d=b.example',
        'mx.example.org; spf=pass smtp.mailfrom="x@a.example "@b.example',
    ],
)
def test_encoding_or_quoting_earns_nothing(value):
    assert not read(f"Authentication-Results: {value}").proves("a.example")


@pytest.mark.parametrize(
    "real",
    [
        f"{ID}; dmarc=fail (p=none dis=none) header.from=a.example",
        f"{ID}; dkim=none",
        f"{ID}; dkim=pass header.d=forger.example",
        f'{ID}; dkim=fail reason="signature verification failed" header.d=a.example',
    ],
)
@pytest.mark.parametrize("forged", [DKIM, DMARC, f"{ID}; spf=pass smtp.mailfrom=a.example"])
def test_a_pass_beneath_the_verifiers_own_field_earns_nothing(real, forged):
    assert read(forged).proves("a.example")
    assert not read(real, forged).proves("a.example")


def test_a_failure_counts_wherever_it_stands_and_keeps_its_policy():
    found = read(DMARC, DKIM, f"{ID}; dmarc=fail (p=quarantine dis=none) header.from=a.example")
    assert (found.dmarc, found.policy, found.signers) == ("fail", "quarantine", ())
    assert (
        read(f'{ID}; dmarc=fail reason="No valid SPF" header.from=a.example (policy=reject)').policy
        == "reject"
    )


def test_forwarded_mail_fails_spf_and_still_passes():
    assert read(DMARC, f"{ID}; spf=fail smtp.mailfrom=a.example", DKIM).dmarc == "pass"


def test_fields_that_came_with_the_message_are_not_read():
    assert not read(OLDER, DKIM).proves("a.example")
    assert not read("From: ann@a.example", DKIM).proves("a.example")
    stored = "Received: from mx ([127.0.0.1]) by store with LMTP"
    assert read(stored, OWN, DKIM, own_received=True).proves("a.example")
    assert not read(stored, OWN, OLDER, DKIM, own_received=True).proves("a.example")


def test_our_own_results_outrank_a_claim():
    ours = Authentication(FORGER, Result.FAIL, "a.example", Result.NONE, (), Result.NONE, "a.example")
    assert read(DMARC, DKIM, ours=ours) == ours


def test_a_forgers_own_dns_failure_lets_no_claim_in():
    ours = Authentication(
        FORGER, spf_domain="down.example", dmarc_domain="down.example", undecided=("down.example",)
    )
    assert read(f"{DMARC}; spf=pass smtp.mailfrom=a.example", DKIM, ours=ours) == ours


@given(st.lists(st.sampled_from([*'"();=\\@ \r\n', "dkim=pass", "dmarc=fail", " header.d=", "é", "a.b"])))
@settings(derandomize=True)
def test_any_field_can_be_read(pieces):
    assert read(f"{ID}; {''.join(pieces)}").client == FORGER
