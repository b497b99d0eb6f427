from hypothesis import given
from hypothesis import strategies as st

from spamd.labels import Verdict
from spamd.mail.headers import our_verdict, split, stamp
from spamd.mail.identity import BODY_PREFIX, delivery, digest
from tests import samples

OURS = [("X-Spam-Status", "Yes, score=0.998 required=0.900 verdict=spam chi2=1.000")]
LINE = b"X-Spam-Status: Yes, score=0.998 required=0.900 verdict=spam chi2=1.000"


def test_stamping_replaces_forged_verdicts_and_nothing_else():
    raw = b"x-spam-flag : NO\r\nTo: a\r\nX-Spam-Status: No,\r\n folded\r\n"
    rest = b"X-Spam-Level: *\r\n\r\nX-Spam-Flag: NO\n"
    assert stamp(raw + rest, OURS) == LINE + b"\r\nTo: a\r\n" + rest


def test_an_mbox_separator_stays_on_top():
    assert stamp(b"From a Mon\nTo: a\n\nhi", OURS) == b"From a Mon\n" + LINE + b"\nTo: a\n\nhi"


@given(st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"To: a", b"X-Spam-Status: No", b"From ", b"\0"])))
def test_a_stamped_message_keeps_its_body_and_carries_our_verdict(pieces):
    raw = b"".join(pieces)
    assert split(stamp(raw, OURS))[1] == split(raw)[1]
    assert our_verdict(stamp(raw, OURS)) is Verdict.SPAM


def test_another_filters_verdict_is_not_ours():
    assert our_verdict(b"X-Spam-Status: Yes, score=7.1 required=5.0 tests=BAYES_99\n\n") is None
    assert our_verdict(b"To: a\n\n" + LINE) is None


def test_identity_survives_delivery():
    raw = samples.message("a@example.net", "two words", "From here\n" + "text\n" * 5000)
    stored = b"Return-Path: <a>\nReceived: by mx\n" + stamp(raw, OURS).replace(b"\r\n", b"\n") + b"\n"
    stored = stored.replace(b"two words", b"two\n words").replace(b"From here", b">From here")
    head, body = split(raw)
    assert digest(stored) == digest(raw) == digest(head + b"\r\n" + body[:BODY_PREFIX])
    assert delivery(stored) != delivery(raw)


def test_a_reused_message_id_is_another_message():
    assert digest(samples.message("a@example.net", "hi", "one")) != digest(
        samples.message("a@example.net", "hi", "two")
    )
