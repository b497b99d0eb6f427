import gzip

import pytest

from spamd.config import Settings
from spamd.labels import Source
from spamd.mail.parse import GTUBE
from spamd.store import models
from tests import samples
from tests.mail.wrappings import attached_message, multipart, plain
from tests.servers.daemon import run_cli
from tests.store.lessons import HAM, SPAM, cli, digests, fingerprint, ham, mixture, spam, taught_by

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.fixture
def mail(tmp_path, monkeypatch):
    """spam0.eml to spam2.eml, and ham.mbox.gz with three hams, in the current folder."""
    monkeypatch.chdir(tmp_path)
    for number in range(3):
        (tmp_path / f"spam{number}.eml").write_bytes(samples.spam(number))
    mbox = b"".join(b"From a Mon Nov  2 10:00:00 2026\n%b\n" % samples.ham(number) for number in range(3))
    (tmp_path / "ham.mbox.gz").write_bytes(gzip.compress(mbox))
    return "--spam", "spam0.eml", "spam1.eml", "spam2.eml", "--ham", "ham.mbox.gz"


def test_it_learns_the_classes_in_turn_and_saves_the_model(settings, ledger, mail):
    output = cli(settings, "learn", *mail)
    assert ledger.database.name in output
    assert "6 learned, 0 already known, 0 relabelled, 0 skipped" in output
    assert "more spam and" in output
    assert fingerprint(models.load(ledger.database)) == taught_by(mixture(0, 3, Source.POSTMASTER))


@on_sqlite
def test_a_repeat_changes_nothing_and_the_other_label_corrects(settings, ledger, mail):
    cli(settings, "learn", *mail)
    assert "0 learned, 3 already known, 1 relabelled" in cli(
        settings, "learn", "--ham=spam1.eml", "ham.mbox.gz"
    )
    assert ledger.counts() == {SPAM: 2, HAM: 4}
    assert fingerprint(models.load(ledger.database)) == taught_by(ledger.lessons())


@on_sqlite
def test_past_the_cap_it_says_how_many_went_and_the_model_is_without_them(
    settings, ledger, mail, monkeypatch
):
    monkeypatch.setenv("SPAMD_STORE__MAX_LESSONS", "2")
    assert "2 older lessons went" in cli(settings, "learn", *mail)
    assert fingerprint(models.load(ledger.database)) == taught_by(mixture(1, 3, Source.POSTMASTER))


@on_sqlite
def test_mail_given_under_both_labels_is_ham_in_either_order(settings, ledger, mail):
    cli(settings, "learn", "--spam", "spam0.eml", "spam1.eml", "--ham", "spam1.eml", "spam0.eml")
    assert ledger.counts() == {SPAM: 0, HAM: 2}


@on_sqlite
def test_it_says_what_it_skipped_and_why(settings, ledger, mail, tmp_path):
    (tmp_path / "empty\x1b.eml").touch()
    (tmp_path / "gtube.eml").write_bytes(samples.message("a@example.net", "test", GTUBE))
    output = cli(settings, "learn", "--spam", "spam0.eml", "empty\x1b.eml", "gtube.eml")
    assert "1 learned, 0 already known, 0 relabelled, 2 skipped" in output
    assert "1 skipped: empty\n    empty\\x1b.eml" in output
    assert "GTUBE test string\n    gtube.eml" in output
    assert "found no mail" in cli(settings, "learn", "--spam", "empty\x1b.eml", status=1)


@on_sqlite
def test_an_index_is_learned_in_its_order_and_standard_input_is_read(settings, ledger, mail, tmp_path):
    (tmp_path / "ham0.eml").write_bytes(samples.ham(0))
    (tmp_path / "index").write_text("spam spam2.eml\nspam spam1.eml\nham ham0.eml\n")
    run_cli("--data", settings.data, "learn", "--index", "index", "--spam", "-", stdin=samples.spam(7))
    assert digests(ledger.lessons()) == digests([spam(2), spam(1), ham(0), spam(7)])


def test_a_mistake_in_the_command_teaches_nothing(mail, tmp_path):
    settings = Settings(data=tmp_path / "data")
    assert "typo.mbox: no such file" in cli(settings, "learn", *mail, "typo.mbox", status=1)
    assert "say what to learn" in cli(settings, "learn", status=2)
    assert "--spam" in cli(settings, "learn", "spam0.eml", status=2)
    assert "only once" in cli(settings, "learn", "--spam", "-", "--ham", "-", status=2)
    assert not settings.data.exists()


@on_sqlite
@pytest.mark.parametrize("parameters", ["", "; x-spam-type=original"])
def test_the_lesson_is_the_spam_inside_a_forward_or_a_filters_report(
    settings, ledger, mail, tmp_path, parameters
):
    parts = plain("This is spam."), attached_message(samples.spam(0), parameters)
    (tmp_path / "wrapped.eml").write_bytes(b"From: bob@example.org\nSubject: Look\n" + multipart(*parts))
    assert "1 learned, 1 already known" in cli(settings, "learn", "--spam", "wrapped.eml", "spam0.eml")


@on_sqlite
def test_an_empty_mbox_is_an_error_and_the_rest_is_learned(settings, ledger, mail, tmp_path):
    (tmp_path / "junk.mbox").touch()
    output = cli(settings, "learn", "--spam", "junk.mbox", "--ham", "ham.mbox.gz", status=1)
    assert "3 learned" in output
    assert "junk.mbox is empty" in output
