import base64
import tracemalloc

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.config.model import Kind
from spamd.mail.features import features
from spamd.mail.parse import GTUBE, MAX_TEXT, Mail, parse, text_only
from spamd.model.evidence import evidence
from spamd.model.scorer import Scorer
from tests.mail.awkward import AWKWARD, SPAM_TEXT, html, multipart, typed

EMPTY_MODEL = Scorer(bytes(Scorer.SIZE))
MAX_EXCERPT = 64 * 1024


@pytest.mark.parametrize("charset", ["utf-8", "koi8-r", "windows-1251"])
def test_declared_charsets_and_transfer_encodings_are_decoded(charset):
    encoded = base64.b64encode("Привет, мир".encode(charset))
    head = f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: base64\n"
    mail = parse(head.encode() + b"Subject: =?%b?b?%b?=\n\n%b" % (charset.encode(), encoded, encoded))
    assert mail.text == mail.subject == "Привет, мир"


def test_sender_links_and_attachments_are_found():
    mail = parse(
        b"From: Ann <ANN@Example.ORG>\n"
        + multipart(
            b"\r\nsee https://a.example/x and (http://b.example), or https://a.example/y",
            b'Content-Type: application/zip; name="bill.zip"\r\n\r\nPK',
        )
    )
    assert mail.sender == "ann@example.org"
    assert (mail.links, mail.link_count) == (("https://a.example", "http://b.example"), 3)
    assert mail.attachments == ("application/zip bill.zip",)


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        (b"<title>t</title><STYLE>p{}</STYLE><script>a<b</script><!-- <p>x - y</p> -->shown", "shown"),
        (b"a < b &amp; caf&eacute; &#x41;", "a < b & café A"),
        (b"pi&zwnj;l&shy;ls", "pills"),
        (b'<div style="DISPLAY: none">a<div>b</div>c</div>shown', "shown"),
        (b'<span style="font-size:0">a</span><p style="opacity:0">b</p>shown', "shown"),
        (b'<td style="font-size:0"><p style="font-size:12px">shown</p></td>', "shown"),
        (b'<p style="opacity:0.9;font-size:0.9em">shown</p>', "shown"),
        (b"<p class=x>display:none</p>", "display:none"),
    ],
)
def test_html_is_read_as_a_person_sees_it(markup, seen):
    assert parse(html(markup)).text == seen


def test_plain_part_is_read_only_when_the_html_has_no_text():
    def text(markup):
        rich = b"Content-Type: text/html\r\n\r\n" + markup
        return parse(multipart(b"\r\nplain", rich, kind=b"alternative")).text

    assert (text(b"<p>rich</p>"), text(b"<img src=x>")) == ("rich", "plain")


def test_long_text_keeps_its_start_middle_and_end():
    filler = b" filler " * 5000
    text = parse(typed(b"text/plain", b"start" + filler + b"middle" + filler + b"end")).text
    assert len(text) <= MAX_TEXT
    assert [word for word in text.split() if word in ("start", "middle", "end")] == ["start", "middle", "end"]


@pytest.mark.parametrize(
    "raw",
    [
        b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"cheap pills ") + b"\n____\n",
        b" stray\nSubject: x\n\ncheap pills",
        typed(b"multipart/mixed; boundary=absent", b"cheap pills"),
        typed(b"text", b"cheap pills"),
        typed(b"message/rfc822", b"Subject: x\r\n\r\ncheap pills"),
    ],
)
def test_broken_mail_is_still_read(raw):
    assert "cheap pills" in parse(raw).text


def test_an_excerpt_of_the_first_release_decodes():
    stored = msgspec.msgpack.encode({"text": "Hello", "vouched": ["a.example"]})
    assert msgspec.msgpack.decode(stored, type=Mail) == Mail(text="Hello")


@pytest.mark.parametrize(
    "field",
    [
        b"ann@example.org (Ann <bob@bank.example>)",
        b'"Bob \\"B\\" <bob@bank.example>" <Ann@example.org>',
        b"=?utf-8?q?=3Cbob=40bank.example=3E?= <ann@example.org>",
        b"Lee, Ann\r\n < ann@example.org >, Bob <bob@bank.example>",
    ],
)
def test_a_display_name_is_never_taken_for_the_sender(field):
    assert parse(b"From: " + field + b"\r\n\r\n").sender == "ann@example.org"


def test_gtube_is_found_beyond_the_excerpt():
    assert parse(typed(b"text/plain", b"a " * 2000 + GTUBE.encode() + b" b" * 20_000)).gtube
    assert not parse(html(SPAM_TEXT)).gtube


def test_sent_mail_keeps_no_header():
    mail = parse(html(SPAM_TEXT))
    assert text_only(mail) == Mail(subject=mail.subject, text=mail.text)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_mail_is_read_in_bounded_memory(name):
    raw = AWKWARD[name]()
    tracemalloc.start()
    try:
        mail = parse(raw)
        EMPTY_MODEL.score(features(mail), Kind.BLEND)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert SPAM_TEXT.splitlines()[0].decode() in mail.text
    assert peak < 64 * 2**20
    assert len(msgspec.msgpack.encode(mail)) < MAX_EXCERPT


FRAGMENTS = [
    *b"From: To: Subject: Date: DKIM-Signature: d= @ < > &#x &amp; <!-- --> </div> =? ?= =".split(),
    *(b"\n", b"\r\n", b"\n\n", b" ", b"\n--b\n", b"http://", b'<a href="', b'<div style="display:none">'),
    *(b"Content-Type: %b\n" % kind for kind in (b"text/html", b"message/rfc822", b"multipart/x; boundary=b")),
    *(b"Content-Transfer-Encoding: %b\n" % kind for kind in (b"base64", b"quoted-printable")),
    b"Content-Type: text/html; charset=utf-8\n\n",
    b"Authentication-Results: mx; dkim=pass header.d=",
]
PIECES = st.sampled_from(FRAGMENTS) | st.binary(max_size=6) | st.text(max_size=4).map(str.encode)


@given(st.binary() | st.lists(PIECES, min_size=5, max_size=40).map(b"".join))
@settings(max_examples=1000)
def test_any_bytes_give_a_score_and_evidence(raw):
    mail = parse(raw)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(mail), type=Mail) == mail
    shares = EMPTY_MODEL.score(features(mail), Kind.BLEND).shares
    assert {name for name, share in shares.items() if share} <= {"signs", "reports"}  # They have priors.
    assert {clue.kind for clue in evidence(EMPTY_MODEL, mail, Kind.BLEND, 5)} <= {"sign", "report"}


@pytest.mark.parametrize(
    ("field", "body"),
    [
        (b"Type: text/plain; format=flowed; DelSp=Yes", b"the pi \r\ntch"),
        (b"Transfer-Encoding: x-uuencode", b"begin 644 a\r\n)=&AE('!I=&-H\r\n`\r\nend\r\n"),
        (b"Transfer-Encoding: x-uuencode", b"the pitch"),
        (b"Transfer-Encoding: quoted-printable", b"\n" * 5000 + b"=74he=20pi= \t\r\ntc=\nh="),
    ],
)
def test_encoded_and_flowed_lines_are_read(field, body):
    assert parse(b"Content-%b\r\n\r\n%b" % (field, body)).text == "the pitch"


def test_a_stray_equals_sign_hides_nothing():
    assert parse(b"Content-Transfer-Encoding: quoted-printable\n\n=\rthe =pitch").text == "= the =pitch"
