import pytest

from tests.senders.checking import FORGER, HONEST, mail
from tests.senders.signing import key_record, signed
from tests.servers.dns import host, txt

POLICIES = {
    "a.example": "p=reject",
    "strict.example": "p=reject; adkim=s; aspf=s",
    "subs.example": "p=none; sp=quarantine; np=reject",
    "own.subs.example": "P = Reject",
    "testing.example": "p=reject; t=y",
    "sampled.example": "p=reject; pct=10",
    "broken.example": "p=junk",
    "reporting.example": "p=junk; rua=mailto:d@reporting.example",
    "suffix.example": "p=quarantine; psd=y",
    "hosting.example": "p=reject",
    "tenant.hosting.example": "p=quarantine; psd=n",
    "xn--bcher-kva.example": "p=reject",
    "twice.example": "p=reject",
}
SENDING = ["a.example", "out.a.example", "strict.example", "out.strict.example", "other.example"]
SENDING += ["hosting.example", "one.suffix.example", "out.one.suffix.example", "open.example"]
RECORDS = [
    *(txt(f"_dmarc.{domain}", f"v=DMARC1; {tags}") for domain, tags in POLICIES.items()),
    *(txt(domain, f"v=spf1 ip4:{HONEST} -all") for domain in SENDING),
    *(key_record(domain) for domain in SENDING),
    txt("_dmarc.twice.example", "v=DMARC1; p=none"),
    txt("_dmarc.a.example", "site-verification=1"),
    host("www.subs.example", "192.0.2.80"),
]


@pytest.mark.parametrize(
    ("author", "passing", "result"),
    [
        ("a.example", "a.example", "pass"),
        ("a.example", "out.a.example", "pass"),
        ("news.a.example", "out.a.example", "pass"),
        ("a.example", "other.example", "fail"),
        ("strict.example", "strict.example", "pass"),
        ("strict.example", "out.strict.example", "fail"),
        ("tenant.hosting.example", "hosting.example", "fail"),
        ("one.suffix.example", "out.one.suffix.example", "pass"),
        ("two.suffix.example", "one.suffix.example", "fail"),
    ],
)
def test_spf_or_dkim_must_align(verify, author, passing, result):
    raw = mail(f"ann@{author}")
    for found in (verify(raw, HONEST, sender=f"x@{passing}"), verify(signed(raw, passing), FORGER)):
        assert (found.dmarc, found.dmarc_domain) == (result, author)
        assert found.proves(author) == (result == "pass")


@pytest.mark.parametrize(
    ("author", "result", "policy"),
    [
        ("a.example", "fail", "reject"),
        ("bücher.example", "fail", "reject"),
        ("subs.example", "fail", "none"),
        ("www.subs.example", "fail", "quarantine"),
        ("absent.subs.example", "fail", "reject"),
        ("own.subs.example", "fail", "reject"),
        ("testing.example", "fail", "quarantine"),
        ("sampled.example", "fail", "reject"),
        ("x.tenant.hosting.example", "fail", "quarantine"),
        ("one.suffix.example", "fail", "quarantine"),
        ("broken.example", "permerror", "none"),
        ("reporting.example", "fail", "none"),
        ("twice.example", "none", "none"),
        ("open.example", "none", "none"),
    ],
)
def test_the_policy_that_applies(verify, author, result, policy):
    found = verify(mail(f"ann@{author}"))
    assert (found.dmarc, found.policy) == (result, policy)


def test_a_domain_with_no_policy_can_still_be_proved_or_disproved(verify):
    raw = mail("ann@open.example")
    honest, forged = (verify(raw, client, sender="ann@open.example") for client in (HONEST, FORGER))
    assert (honest.proves("open.example"), honest.disproves("open.example")) == (True, False)
    assert (forged.proves("open.example"), forged.disproves("open.example")) == (False, True)


def test_a_walk_asks_about_eight_names_at_most(verify, dns):
    dns.asked.clear()
    assert verify(mail(f"ann@{'x.' * 30}a.example")).policy == "reject"
    assert len([name for name in dns.asked if name.startswith("_dmarc.")]) <= 8


@pytest.mark.parametrize(
    "field",
    [
        '"x@other.example" <ann@a.example>',
        "x@other.example <ann@A.example.>",
        "ann@a.example (<x@other.example>)",
        "(a (nested) comment)\r\n ann@a.example",
        '"x@other.example"@a.example',
        '"An open quote <ann@a.example>',
        "x@other.example, ann@a.example",
        "x@other.example, x@b.example, x@c.example, x@d.example, ann@a.example",
        "x@other.example\r\nFrom: ann@a.example",
        "Group: ann@a.example;",
        "ann@no+name.a.example",
        f'"{"padding " * 5000}" <ann@a.example>',
    ],
    ids=lambda field: field[:40],
)
def test_no_form_of_from_escapes_the_policy(verify, field):
    raw = mail().replace(b"ann@a.example", field.encode(), 1)
    found = verify(raw, HONEST, sender="x@other.example")
    assert (found.dmarc, found.policy) == ("fail", "reject")


def test_a_failure_of_dns_leaves_the_result_open_only_where_it_could_have_passed(verify, dns):
    dns.broken = ("down.a.example", "down.example", "down._domainkey.a.example")
    assert verify(sender="x@down.a.example").dmarc == "unknown"
    assert verify(signed(mail(), "a.example", "down", key_of="rsa")).dmarc == "unknown"
    assert verify(mail("ann@down.example")).dmarc == "unknown"
    forged = verify(signed(mail(), "down.example"), sender="x@down.example")
    assert (forged.spf, forged.dkim, forged.dmarc) == ("unknown", "unknown", "fail")
    assert forged.disproves("a.example")


def test_with_no_client_dmarc_can_pass_but_not_fail(verify):
    assert verify(signed(mail(), "a.example"), "10.0.0.5").dmarc == "pass"
    unsigned = verify(mail(), "10.0.0.5")
    assert (unsigned.dmarc, unsigned.disproves("a.example")) == ("unknown", False)
