import shutil
import subprocess

import pytest

from spamd.mail.identity import digest
from spamd.mail.parse import GTUBE, parse
from spamd.mail.unwrap import original, originals
from tests.mail.wrappings import attached_message, entity, multipart, plain

SPAM = b"From: win@prize.example\nSubject: You won\nMessage-ID: <1@prize.example>\n\nClaim it.\n"
COLLEAGUE = b"From: bob@example.org\nTo: spam@example.org\nSubject: Fwd: You won\n"
WRAPPED = b"Subject: [SPAM] You won\n" + multipart(
    plain("Content analysis details"), attached_message(SPAM, "; x-spam-type=original"), boundary="w"
)


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.skipif(not shutil.which("spamassassin"), reason="SpamAssassin is not installed")
def test_spamassassins_report_gives_back_the_original(level, tmp_path):
    raw = SPAM + GTUBE.encode() + b"\n"
    (tmp_path / "rules.cf").write_text(f"body ALL /./\nscore ALL 9\nreport_safe {level}\nreport Spam.\n")
    (tmp_path / "init.pre").write_text("loadplugin Mail::SpamAssassin::Plugin::Check\n")
    command = ["spamassassin", "--local", "-x", "-C", tmp_path, f"--siteconfigpath={tmp_path}"]
    wrapped = subprocess.check_output(command, input=raw, env={"HOME": tmp_path, "PATH": "/usr/bin"})
    assert digest(wrapped) != digest(raw)
    assert original(wrapped) == raw


@pytest.mark.parametrize(
    "part",
    [
        attached_message(SPAM),
        attached_message(WRAPPED),
        entity("application/octet-stream", SPAM, "You won.EML"),
    ],
)
def test_a_forward_is_opened_only_when_it_is_a_report(part):
    forward = COLLEAGUE + multipart(plain("Is this spam? https://example.org"), part)
    assert originals(forward, forwards=True) == [SPAM]
    assert original(forward) == forward


def test_a_forward_may_hold_several():
    other = SPAM.replace(b"Claim", b"Take")
    raw = b"From: bob@elsewhere.example\n" + multipart(
        plain(""), attached_message(SPAM), attached_message(other)
    )
    assert originals(raw, forwards=True) == [SPAM, other]


def test_a_colleagues_forward_in_the_text_gives_the_sender_and_text():
    body = plain("Look.\n\n---------- Forwarded message ---------\n" + SPAM.decode())
    mail = parse(original(COLLEAGUE + body, forwards=True))
    assert (mail.sender, mail.subject, mail.text) == ("win@prize.example", "You won", "Claim it.")


@pytest.mark.parametrize(
    "raw",
    [
        SPAM,
        b"From: MAILER-DAEMON@example.net\n" + multipart(plain("550 No such user"), attached_message(SPAM)),
        b"From: a@b.example\n" + multipart(plain("Buy at https://b.example"), attached_message(SPAM)),
        b"From: a@b.example\nSubject: Fw: Hi\n" + plain("-----Original Message-----\n" + SPAM.decode()),
        COLLEAGUE + multipart(plain(""), attached_message(b"\0 not mail")),
    ],
)
def test_other_spam_is_its_own_lesson(raw):
    assert originals(raw, forwards=True) == [raw]
