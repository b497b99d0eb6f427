from unittest import mock

import msgspec

from spamd.config import Settings
from spamd.config.history import History
from spamd.filter.decision import Action, Decision, unscored
from spamd.filter.envelope import Envelope
from spamd.filter.record import record_of, record_of_failure
from spamd.filter.screening import Screening
from spamd.labels import Verdict
from spamd.mail.features import features
from spamd.mail.identity import digest
from spamd.mail.parse import parse
from spamd.model.member import Evidence, Score

RAW = (
    b"From: Ann <Ann@shop.example>\nSubject: =?utf-8?q?Your_r=C3=A9sum=C3=A9?=\n"
    b"Message-ID: <1@shop.example>\n\n"
    b"The diagnosis is in.\n"
)
ENVELOPE = Envelope(
    ("<Bob@example.org>",), "192.0.2.1", "4XyZ1", helo="mx.shop.example", sender="B@shop.example"
)
SCORE = Score(0.25, 0.5, 0.2, True, shares={"logistic": -1.0987, "senders": 0.0, "impersonation": 0.0})
REASONS = [
    Evidence("word", "diagnosis", 1.234),
    Evidence("title", "résumé", -0.5),
    Evidence("title", "clinic.example", 0.5),
    Evidence("trait", "x: 1", 1),
]


def recorded(verdict=Verdict.HAM, raw=RAW, envelope=ENVELOPE, score=SCORE, **history):
    decision, mail = Decision(verdict, Action.TAG, 0.9, score.value), parse(raw)
    screening = Screening(mail, score, decision, features=features(mail))
    with mock.patch("spamd.filter.record.reasons", return_value=REASONS):
        return record_of(raw, envelope, screening, Settings(history=History(**history)), scorer=mock.Mock())


def text_of(record):
    return msgspec.json.encode(record).decode()


def test_a_record_has_the_envelope_the_header_and_the_verdict():
    one = recorded()
    assert (one.queue_id, one.client, one.helo) == ("4XyZ1", "192.0.2.1", "mx.shop.example")
    assert (one.mail_from, one.recipients) == ("b@shop.example", ("bob@example.org",))
    assert (one.sender, one.subject, one.message_id) == ("ann@shop.example", "Your résumé", "1@shop.example")
    assert (one.digest, one.score, one.shares) == (digest(RAW), 0.25, {"logistic": -1.1})


def test_no_word_or_link_of_the_body_is_kept_but_their_weight_is():
    for verdict in Verdict.HAM, Verdict.SPAM:
        reasons = recorded(verdict).reasons
        assert "diagnosis" not in str(reasons)
        assert "clinic" not in str(reasons)
        assert [(kind, weight) for kind, _, weight in reasons] == [
            ("text", 1.73),
            ("trait", 1),
            ("title", -0.5),
        ]


def test_clues_are_kept_unless_the_message_itself_is_clearly_good():
    def scored(logistic, senders):
        return SCORE._replace(value=0.01, shares={**SCORE.shares, "logistic": logistic, "senders": senders})

    assert not recorded(score=scored(-4.6, 0.0)).reasons
    assert recorded(score=scored(0.4, -5.0)).reasons


def test_without_subjects_and_for_outgoing_mail_no_word_is_kept():
    outgoing = msgspec.structs.replace(ENVELOPE, outgoing=True, login="ann")
    for one in recorded(Verdict.SPAM, subjects=False), recorded(Verdict.SPAM, envelope=outgoing):
        assert "sum" not in one.subject + str(one.reasons)
        assert "diagnosis" not in text_of(one)
        assert one.sender == "ann@shop.example"


def test_a_message_that_was_not_scored_can_still_be_found():
    one = record_of_failure(RAW, ENVELOPE, unscored(Settings()), Settings())
    assert (one.verdict, one.score, one.sender) == (Verdict.UNSCORED, None, "ann@shop.example")
    hostile = b"From: " + b"(" * 9000 + b"\xff\nSubject: \0\xfe\n\n"
    assert msgspec.msgpack.encode(record_of_failure(hostile, ENVELOPE, unscored(Settings()), Settings()))
