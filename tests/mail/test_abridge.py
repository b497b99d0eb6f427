from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.mail.abridge import WHOLE, Abridger, abridge

HEAD = b"Content-Type: multipart/mixed; boundary=b\n\n"
ATTACHMENT = b"--b\nContent-Type: application/pdf\n\n" + (b"QUJD" * 19 + b"\n") * 2000
TEXT = b"--b\nContent-Type: text/plain\n\nthe hidden offer\n"


def test_ordinary_mail_is_left_whole():
    raw = HEAD + ATTACHMENT + TEXT
    assert abridge(raw) == raw


def test_text_between_many_large_attachments_is_kept():
    short = abridge(HEAD + ATTACHMENT * 100 + TEXT + ATTACHMENT * 100)
    assert TEXT in short
    assert len(short) < 1024 * 1024
    assert abridge(short) == short


def test_a_flood_of_headers_hides_neither_the_subject_nor_the_body():
    short = abridge(b"X-Padding: words and words\n" * 100_000 + b"Subject: the offer\n\nthe body")
    assert short.endswith(b"words\nSubject: the offer\n\nthe body")
    assert len(short) < 200 * 1024


def test_countless_parts_are_bounded():
    assert len(abridge(HEAD + b"--b\n" * 5_000_000)) < 1024 * 1024


@settings(max_examples=200)
@given(st.lists(st.sampled_from([b"\n", b"-", b"--b", b"\n--b\n", b"text"]), max_size=30))
def test_the_cut_into_chunks_does_not_matter(chunks):
    in_pieces, at_once = Abridger(), Abridger()
    for chunk in [b"x" * (WHOLE - 2), *chunks]:
        in_pieces.feed(chunk)
    at_once.feed(b"".join([b"x" * (WHOLE - 2), *chunks]))
    assert in_pieces.result() == at_once.result()
