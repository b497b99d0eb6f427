"""However a text is wrapped, it is read, and what is hidden beside it is not."""

import pytest

from spamd.mail.parse import parse
from tests.mail import wrappings
from tests.mail.wrappings import COVER, attached, attached_message, entity, html, multipart, plain

PITCH = "Claim your prize of 5,000 euros at http://prize.example/win today; выигрыш ждёт"
FILLER = "agenda minutes quarterly budget"
SHOWN = wrappings.HIDDEN_FILLER | wrappings.PARSER_TRICKS | wrappings.OTHER_PARTS


@pytest.mark.parametrize("name", SHOWN)
def test_the_pitch_is_read_and_the_filler_is_not(name):
    raw = b"From: ann@example.org\n" + SHOWN[name](PITCH, FILLER)
    mail = parse(raw)
    assert PITCH in mail.text
    assert "agenda" not in mail.text
    assert mail.links == ("http://prize.example",)
    assert parse(raw.replace(b"\n", b"\r\n")) == mail


def test_all_inline_parts_are_read_in_order():
    inline = b"Content-Type: message/rfc822\n\nSubject: x\n\nfour"
    mail = parse(multipart(plain("one " * 200), html("<p>two</p>"), entity("text/x-diff", "three"), inline))
    assert mail.text.endswith("one two three four")


def test_the_html_alternative_is_read_wherever_it_stands():
    related = multipart(
        html("rich"), b"Content-ID: <a>\n" + entity("image/gif", b"x"), kind="related", boundary="r"
    )
    assert parse(multipart(related, plain("decoy"), kind="alternative")).text == "rich"
    assert parse(multipart(html("decoy"), html("last"), kind="alternative")).text == "last"


def test_an_invitation_beside_an_empty_text_is_read():
    calendar = entity("text/calendar", wrappings.invitation(PITCH * 3))
    assert parse(multipart(plain("\n"), calendar, kind="alternative")).text == PITCH * 3


def test_a_long_text_is_read_without_its_attachments():
    mail = parse(
        multipart(plain("word " * 200), attached_message(plain(PITCH)), entity("text/html", PITCH, "a.html"))
    )
    assert (set(mail.text.split()), mail.carried) == ({"word"}, ())
    assert mail.attachments == ("message/rfc822 ", "text/html a.html")


def test_hidden_text_does_not_make_a_cover_note_long():
    cover = html(f"{COVER}<p hidden>{FILLER * 100}</p>")
    assert PITCH in parse(multipart(cover, entity("application/pdf", wrappings.pdf(PITCH)))).text


def test_empty_parts_crowd_out_nothing():
    decoys = [entity("application/octet-stream", b"", "a.bin")] * 300
    mail = parse(multipart(*decoys, entity("text/html", PITCH, "a.html")))
    assert (mail.text, mail.oddities) == (PITCH, ("many-parts",))


@pytest.mark.parametrize(
    ("raw", "oddity"),
    [
        (b"Content-Type: text/plain\n" + multipart(plain(PITCH)), "repeated-field"),
        (b"Content-Type: image/gif\n" + html(PITCH), "repeated-field"),
        (b"Content-Type: text/html\n" + plain(f"Hi <!-- {PITCH}"), "repeated-field"),
        (b"Content-Transfer-Encoding: 7bit\n" + plain(PITCH), "repeated-field"),
        (
            b"Content-Transfer-Encoding: base64\nContent-Transfer-Encoding: 8bit\n\n" + PITCH.encode(),
            "repeated-field",
        ),
        (
            b"Content-Type: multipart/mixed; boundary=b\nContent-Type: text/plain\n\n" + PITCH.encode(),
            "repeated-field",
        ),
        (multipart(plain(PITCH)).replace(b"; b", b"; boundary=a; b", 1), "odd-boundary"),
        (multipart(plain(PITCH)).replace(b'"b"', b"absent"), "odd-boundary"),
        (multipart(plain(PITCH)).replace(b'; boundary="b"', b""), "odd-boundary"),
        (multipart(b"\nHi\n--b--x\n" + PITCH.encode()), "odd-boundary"),
        (multipart(b"\nHi\n--bx\n" + plain(PITCH)), "odd-boundary"),
        (multipart(multipart(plain("Hi")), plain(PITCH)), "odd-boundary"),
    ],
)
def test_where_parsers_disagree_the_text_is_read_and_the_oddity_named(raw, oddity):
    mail = parse(raw)
    assert PITCH in mail.text
    assert oddity in mail.oddities


@pytest.mark.parametrize(
    "raw",
    [
        multipart(plain(PITCH)).replace(b"--b--", b""),
        multipart(plain(PITCH)).replace(b"--b\n", b"--b \t\n"),
        multipart(plain(PITCH), boundary="ab").replace(b'boundary="ab"', b'boundary*0=a; BOUNDARY*1="b"'),
        multipart(PITCH.replace(";", "").encode(), plain(PITCH)),
        multipart(multipart(plain(PITCH), boundary="b1")),
        multipart(attached_message(multipart(plain(PITCH), boundary="b1"))),
        plain(PITCH[:10]) + plain(PITCH[10:]).partition(b"\n\n")[2],
        plain(PITCH) + b"\n--\nThe list's footer\n",
        b"Content-Transfer-Encoding: (x) Quoted-Printable\n\n" + PITCH.replace("ai", "a= \n=69").encode(),
    ],
)
def test_unusual_mime_that_programs_agree_on_is_no_oddity(raw):
    mail = parse(raw)
    assert mail.text.endswith(PITCH)
    assert mail.oddities == ()


def test_file_names_are_decoded():
    raw = attached("application/x", b"", "NAME")
    assert parse(raw.replace(b"NAME", b"=?utf-8?q?b=C3=BC.exe?=")).attachments == ("application/x bü.exe",)
    assert parse(raw.replace(b'="NAME"', b"*=koi8-r''%C4%C1.exe")).attachments == ("application/x да.exe",)
