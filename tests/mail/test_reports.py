import msgspec
import pytest

from spamd.mail.parse import Mail, parse
from tests.mail.wrappings import attached_message, entity, multipart, plain

HEAD = "From: ann@example.org\nSubject: Lunch\nMessage-ID:\n <20270104100000.4F2A1B@mx>\n"
SENT = HEAD + "\nShall we meet at noon?\n"
STATUS = b"Content-Type: message/delivery-status\n\nAction: failed"
DAEMON = b"From: MAILER-DAEMON@example.net\n"


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (multipart(plain("It failed."), STATUS, attached_message(SENT.encode())), "Shall we meet at noon?"),
        (multipart(plain("It failed."), STATUS, entity("text/rfc822-headers", HEAD)), ""),
        (DAEMON + plain(f"It failed.\n\n{SENT}"), "Shall we meet at noon?"),
        (b"X-Failed-Recipients: bob@example.net\n" + plain(f"It failed.\n{SENT}"), "Shall we meet at noon?"),
    ],
)
def test_a_delivery_report_is_parted_from_the_mail_that_it_returns(raw, text):
    mail = parse(raw)
    assert mail.report
    assert mail.text.removesuffix(" Action: failed") == "It failed."
    assert (mail.returned.sender, mail.returned.text) == ("ann@example.org", text)
    assert mail.returned_id == "20270104100000.4F2A1B@mx"
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(mail), type=Mail) == mail


def test_a_report_may_return_nothing():
    mail = parse(DAEMON + plain("550 No such user"))
    assert (mail.report, mail.returned) == (True, None)


@pytest.mark.parametrize("raw", [DAEMON + plain("Buy pills"), b"From: ann@example.org\n" + plain(SENT)])
def test_a_name_or_a_quotation_alone_makes_no_report(raw):
    assert not parse(raw).report


def test_references_are_whole_and_newest_first():
    ids = [f"{number}{'x' * 100}@example.org" for number in range(50)]
    raw = f"In-Reply-To: <{ids[-1]}> (Ann)\nReferences:" + "".join(f"\n <{one}>" for one in ids) + "\n\nText"
    assert parse(raw.encode()).references == tuple(ids[:-11:-1])
