import re
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamd.mail.features import correspondent, features
from spamd.mail.headers import split
from spamd.mail.mailboxes import read_index
from spamd.mail.parse import Mail, parse
from tests.samples import ham, message

ABOVE = b"""From sender@a.example Mon Nov  2 10:00:00 2026
X-Mozilla-Status: 0001
Return-Path: <sender@a.example>
X-Original-To: alice@example.org
Delivered-To: alice@example.org
Received: from mx.example.org by store.example.org with LMTP; Mon, 2 Nov 2026 10:00:01 +0100
X-Spam-Status: Yes, score=0.999
X-Some-New-Filter: clean
Authentication-Results: mx.example.org; dkim=pass header.d=a.example
Received: from a.example (a.example [192.0.2.1])
\tby mx.example.org (Postfix) with ESMTP id 1; Mon, 2 Nov 2026 10:00:00 +0100
"""
BELOW = b"X-Bogosity: Spam\nX-Another-Filter: 7\nStatus: RO\nX-UID: 12\nContent-Length: 100\n"


def seen(raw):
    found = features(parse(raw))
    return found.hashes, found.starts, found.signs, found.signature, found.link_digest, found.correspondent


def word_hashes(text):
    found = features(Mail(text=text))
    return [one for one in memoryview(found.hashes).cast("I")[found.starts.text :] if one & 1]


def traits(raw):
    return features(parse(raw)).traits


@pytest.mark.parametrize(("name", "step"), [("spamassassin", 10), ("modern-early", 1), ("modern-ham", 20)])
def test_delivery_changes_no_feature_of_real_mail(corpus, name, step):
    for _, _, path in read_index(corpus(name))[::step]:
        raw = path.read_bytes().replace(b"\r\n", b"\n")
        head, body = split(raw)
        delivered = ABOVE + head + BELOW + b"\n" + body + b"\n\n"
        assert seen(delivered.replace(b"\n", b"\r\n")) == seen(raw), path


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: raw.replace(b"Subject: a b", b"Subject:a\r\n\t b  "),
        lambda raw: raw.replace(b",c@", b", c@"),
        lambda raw: raw.replace(b"Subject:", b"X-Spam-Flag: YES\r\nX-Rspamd-Score: 9\r\nSubject:"),
        lambda raw: (
            b"Date: Mon, 2 Nov 2026 10:00:00 +0100\r\nMessage-Id: <202611020900.6A2900aB012345@mx>\r\n" + raw
        ),
        lambda raw: raw.replace(b"\nFrom here", b"\n>From here"),
        lambda raw: re.sub(rb"(x{998})", rb"\1\r\n ", raw),
    ],
    ids=[
        "BOM",
        "folding",
        "addresses",
        "verdicts",
        "Sendmail's fields",
        "mbox quoting",
        "Postfix's line breaks",
    ],
)
def test_harmless_rewrites_change_no_feature(rewrite):
    raw = (
        b"From: a@b.example\r\nTo: b@d.example,c@d.example\r\nSubject: a b\r\n\r\nhi\r\nFrom here\r\n"
        + b"x" * 1200
    )
    assert rewrite(raw) != raw
    assert seen(rewrite(raw)) == seen(raw)


def test_the_date_changes_no_feature():
    old, new = (
        message("a@b.example", f"Sale of {year}", f"Ends {year}-03-01", year) for year in (2019, 2026)
    )
    assert seen(old.replace(b"Mon, 02 Nov 2026 10:00", b"Fri, 01 Mar 2019 23:59")) == seen(new)


def test_variants_of_a_letter_read_as_the_letter():
    def content(text):
        found = features(Mail(text=text))
        return found.hashes[4 * found.starts.title : 4 * found.starts.author]

    plain = content("free café")
    for text in ("ＦＲＥＥ CAFÉ", "𝐟𝐫𝐞𝐞 café", unicodedata.normalize("NFD", "free café")):
        assert content(text) == plain


@given(st.lists(st.text("abcéжह$", min_size=1), min_size=1))
def test_a_word_has_one_hash_wherever_it_stands(words):
    assert word_hashes(", ".join(words)) == [word_hashes(word)[0] for word in dict.fromkeys(words)]


@pytest.mark.parametrize("text", ["免费发票", "むりょう", "ของฟร"])
def test_each_character_is_a_word_in_scripts_without_spaces(text):
    assert word_hashes(f"a{text}b") == word_hashes(" ".join(["a", *text, "b"]))


def test_traits_tell_a_sender_from_one_who_imitates_it():
    def notice(host, name):
        head = f"From: {name} <news@mail.{host}>\nDKIM-Signature: v=1; d={host}; s=x\n"
        return traits(f"{head}\nSee https://www.acme.co.uk/offer".encode())

    real, fake = notice("acme.co.uk", "Acme"), notice("other.co.uk", "Асme")
    assert real["sender's domain"] == "acme.co.uk"
    assert real["DKIM signers, and whether one is the sender"] == (1, True)
    names = ("display name fits the domain", "linked domains, and whether one is the sender's")
    assert [real[name] for name in names] == [True, (1, True)]
    assert [fake[name] for name in names] == [False, (1, False)]


def test_features_are_the_same_in_another_process():
    code = "from spamd.mail import features as f, parse as p; import sys; raw = sys.stdin.buffer.read()\n"
    code += "found = f.features(p.parse(raw)); print(found.hashes, found.correspondent)"
    printed = subprocess.run(
        [sys.executable, "-c", code], input=ham(1), capture_output=True, check=True
    ).stdout
    slots = features(parse(ham(1))).hashes
    assert printed.decode() == f"{slots} {correspondent(' Colleague1@Work.example')}\n"
