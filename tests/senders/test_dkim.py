import time

import pytest

from spamd.senders import dkim
from tests.senders.checking import mail
from tests.senders.signing import key, key_record, signed
from tests.servers.dns import txt

FORMS = ["simple/simple", "simple/relaxed", "relaxed/simple", "relaxed/relaxed"]
UNFIT_KEYS = {
    "revoked": "v=DKIM1; p=",
    "garbage": "v=DKIM1; p=AAAA",
    "sha1": key("rsa")[1] + "; h=sha1",
    "web": key("rsa")[1] + "; s=web",
    "curve": key("ed")[1],
}
RECORDS = [
    *(key_record("a.example", selector) for selector in ("rsa", "long", "ed")),
    *(txt(f"{selector}._domainkey.a.example", record) for selector, record in UNFIT_KEYS.items()),
    txt("strict._domainkey.a.example", key("rsa")[1] + "; t=y:s"),
    "cname=alias._domainkey.a.example,rsa._domainkey.a.example",
    key_record("other.example"),
]
AWKWARD = mail(body="Two  spaces \nand\ta tab\n\n").replace(
    b"Subject: Lunch", b"Subject:  Lunch \r\n\tat one"
)


@pytest.mark.parametrize("selector", ["rsa", "long", "ed"])
@pytest.mark.parametrize("form", FORMS)
def test_a_signature_passes_until_the_message_is_changed(verify, selector, form):
    raw = signed(AWKWARD, "a.example", selector, form)
    found = verify(raw)
    assert (found.dkim, found.signers) == ("pass", ("a.example",))
    for forged in (raw.replace(b"Lunch", b"Money"), raw.replace(b"a tab", b"a tax"), raw + b"More\r\n"):
        found = verify(forged)
        assert (found.dkim, found.signers) == ("fail", ())


@pytest.mark.parametrize(("form", "result"), [("simple/simple", "fail"), ("relaxed/relaxed", "pass")])
def test_only_the_relaxed_form_forgives_spaces(verify, form, result):
    raw = signed(AWKWARD, "a.example", form=form)
    assert verify(raw.replace(b"Subject:  ", b"subject: ")).dkim == result
    assert verify(raw.replace(b"Two  spaces ", b"Two spaces")).dkim == result


def test_a_from_that_is_added_breaks_the_signature(verify):
    raw = signed(mail(), "a.example")
    assert verify(b"X-Note: added\r\n" + raw).dkim == "pass"
    assert verify(b"From: boss@a.example\r\n" + raw).dkim == "fail"


def test_text_beyond_the_signed_length_neither_passes_nor_fails(verify):
    raw = signed(mail(), "a.example", length=True)
    assert verify(raw).dkim == "pass"
    found = verify(raw + b"Send the money here.\r\n")
    assert (found.dkim, found.signers) == ("unknown", ())


@pytest.mark.parametrize("selector", [*UNFIT_KEYS, "missing"])
def test_a_key_that_is_not_fit_passes_nothing(verify, selector):
    assert verify(signed(mail(), "a.example", selector, key_of="rsa")).dkim == "permerror"


def test_a_key_may_be_an_alias_or_forbid_subdomains(verify):
    assert verify(signed(mail(), "a.example", "alias", key_of="rsa")).dkim == "pass"
    for identity, result in ((b"@a.example", "pass"), (b"@sub.a.example", "permerror")):
        assert verify(signed(mail(), "a.example", "strict", key_of="rsa", identity=identity)).dkim == result


def test_sha1_and_expired_signatures_do_not_count(verify):
    assert verify(signed(mail(), "a.example", signature_algorithm=b"rsa-sha1")).dkim == "permerror"
    expired = signed(mail(), "a.example").replace(b"v=1;", b"v=1; x=%d;" % (time.time() - 3600))
    assert verify(expired).dkim == "permerror"


def test_other_signatures_do_not_crowd_out_the_authors(verify):
    raw = signed(mail(), "a.example")
    for _ in range(dkim.MAX_VERIFIED + 1):
        raw = signed(raw, "other.example")
    assert verify(raw).signers == ("a.example", "other.example")


def test_unsigned_mail_has_no_result(verify):
    assert verify(mail()).dkim == "none"
