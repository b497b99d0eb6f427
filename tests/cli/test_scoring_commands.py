"""check, explain, calibrate, lessons suspects and evaluate, run as a postmaster runs them."""

import json
import os
import pty
import subprocess
import sys
import termios
import tomllib

import pytest

from spamd.mail.parse import GTUBE
from tests import samples
from tests.mail import wrappings
from tests.servers.daemon import run_cli

LESSONS = 120
PNG = b"\x89PNG\r\n\x1a\n\0\0"


def write_index(folder, mail):
    for number, (_, raw) in enumerate(mail):
        (folder / f"{number}.eml").write_bytes(raw)
    (folder / "index").write_text("".join(f"{label} {n}.eml\n" for n, (label, _) in enumerate(mail)))
    return folder / "index"


def pairs(numbers):
    return [one for n in numbers for one in (("spam", samples.spam(n)), ("ham", samples.ham(n)))]


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("site")
    run_cli("--data", home / "data", "learn", "--index", write_index(home, pairs(range(LESSONS // 2))))
    return lambda *arguments, **options: run_cli("--data", home / "data", *arguments, **options)


def test_check_prints_a_verdict_for_each_message_and_names_what_it_skips(site, tmp_path):
    for name, content in {"a\x1b[2J.eml": samples.spam(99), "b.EML": samples.ham(99), "c.png": PNG}.items():
        (tmp_path / name).write_bytes(content)
    done = site("check", tmp_path, "-", stdin=samples.message("a@example.org", "test", GTUBE))
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["spam", "ham", "spam"]
    assert "a\\x1b[2J.eml" in done.stdout
    assert done.stderr == f"Skipped {tmp_path}/c.png: a picture, not mail\n"
    assert site("check", tmp_path / "c.png", check=False).returncode == 1


def test_check_without_a_database_says_untrained_and_creates_nothing(tmp_path):
    done = run_cli("--data", tmp_path / "data", "check", "-", stdin=samples.spam())
    assert done.stdout.startswith("untrained")
    assert "spamd learn" in done.stderr
    assert not list(tmp_path.iterdir())


def test_every_message_of_an_index_gets_a_score_line_however_broken(site, tmp_path):
    index = write_index(
        tmp_path, [("spam", b""), ("ham", PNG), ("spam", b"\x1f\x8bcut"), ("ham", b"\0" * 99)]
    )
    expected = [["0.eml", "spam"], ["1.eml", "ham"], ["2.eml", "spam"], ["3.eml", "ham"]]
    assert [row[:2] for row in rows(site("check", "--index", index).stdout)] == expected
    assert [row[:2] for row in rows(site("evaluate", "online", index, "--scores", "-").stdout)] == expected


@pytest.mark.parametrize("kind", ["blend", "chi2"])
def test_holdout_scores_exactly_as_learn_and_check_do(site, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("SPAMD_MODEL__KIND", kind)
    index = write_index(tmp_path, pairs(range(LESSONS // 2 + 5)))
    done = site("evaluate", "holdout", index, "--train", LESSONS, "--scores", tmp_path / "scores")
    assert rows((tmp_path / "scores").read_text()) == rows(site("check", "--index", index).stdout)[LESSONS:]
    assert "5 ham and 5 spam" in done.stdout


def test_online_says_ham_with_the_raw_score_until_it_is_trained(tmp_path):
    index = write_index(tmp_path, pairs(range(30)))
    done = run_cli(
        "--data", tmp_path / "data", "evaluate", "online", index, "--model", "chi2", "--scores", "-"
    )
    spam = [(float(score), verdict) for _, label, score, verdict in rows(done.stdout) if label == "spam"]
    assert spam[10][0] > 0.9
    assert [verdict for _, verdict in spam] == ["ham"] * 20 + ["spam"] * 10
    assert not (tmp_path / "data").exists()


def test_feedback_is_seeded_and_its_score_lines_carry_the_true_labels(site, tmp_path):
    index = write_index(tmp_path, pairs(range(50)))
    command = ("evaluate", "feedback", index, "--train", 60, "--scores", "-")
    first = site(*command, "--policy", "noham-toe", "--noise", 0.2, "--seed", 1).stdout
    assert site(*command, "--policy", "NoHamTOE", "--noise", "20%", "--seed", 1).stdout == first
    assert site(*command, "--policy", "noham-toe", "--noise", 0.2, "--seed", 2).stdout != first
    assert len(rows(first)) == 40
    assert all(label == ("spam", "ham")[int(name[:-4]) % 2] for name, label, *_ in rows(first))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["evaluate", "holdout", "index", "--train", "4"], "leaves nothing to score"),
        (["evaluate", "feedback", "index", "--train", "1", "--noise", "2.4"], "write it as 0.1% or as 0.001"),
        (["check", "0.eml", "gone.eml"], "gone.eml: no such file"),
        (["explain", "."], "more than one message"),
        (["calibrate"], "too few lessons"),
    ],
)
def test_a_mistake_is_explained(tmp_path, arguments, complaint):
    write_index(tmp_path, pairs(range(2)))
    done = run_cli("--data", tmp_path / "data", *arguments, cwd=tmp_path, check=False)
    assert done.returncode != 0
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "data").exists()


def test_a_progress_bar_is_drawn_only_on_a_terminal():
    program = (
        "import time; from spamd.cli.progress import progress\n"
        "for _ in progress(range(8), 'Counting'): time.sleep(0.1)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    done = subprocess.run(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=terminal, check=True
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as drawn:
        assert b"Counting" in drawn.read(4096)
    assert done.stdout == b""


def test_explain_gives_the_words_that_weighed_each_way(site):
    raw = samples.message("new@else.example", "hello", "casino jackpot lottery pills\nagenda minutes seminar")
    found = json.loads(site("explain", "--json", "-", stdin=raw).stdout)
    spammy, hammy = (" ".join(c["text"] for c in found["evidence"] if c["weight"] * s > 0) for s in (1, -1))
    assert "casino" in spammy
    assert "agenda" in hammy
    assert site("check", "-", stdin=raw).stdout.split()[:2] == [found["verdict"], f"{found['score']:.3f}"]
    assert 0 <= found["chi2"] <= 1
    assert 0 <= found["logistic"] <= 1


def test_explain_shows_what_was_read(site):
    markup = "<p hidden>agenda</p><a href='https://win.example/a'>www.bank.com</a>"
    raw = b"From: a@b.example\nSubject: You won $12,400.00\n" + wrappings.html(markup)
    read = json.loads(site("explain", "--json", "-", stdin=raw).stdout)["read"]
    assert (read["text"], read["links"]) == ("www.bank.com", ["https://win.example"])
    shown = site("explain", "-", stdin=raw).stdout
    assert "Subject   You won $12,400.00\n" in shown
    assert "  www.bank.com\n  Links: https://win.example\n  Links that show another domain: 1\n" in shown


def test_explain_lets_no_mail_act_on_the_terminal(site):
    raw = samples.message(
        "a\x07@b.example", "=?utf-8?q?=1B]0;owned=07_=E2=80=AEcash?=", "casino \x1b[2J \x9b"
    )
    shown = site("explain", "-", stdin=raw).stdout
    assert "owned" in shown
    assert "casino" in shown
    assert shown.replace("\n", "").isprintable()


def test_calibrate_proposes_a_line_for_the_config(site):
    shown = site("calibrate", "--ham-lost", "5%").stdout
    proposed = json.loads(site("calibrate", "--ham-lost", "0.05", "--json").stdout)["proposed"]
    assert tomllib.loads(shown[shown.index("[thresholds]") :]) == {
        "thresholds": {"spam": proposed["threshold"]}
    }
    assert proposed["ham_lost"]["share"] <= 0.05 < proposed["ham_lost"]["high"]
    assert proposed["spam_missed"]["of"] == LESSONS // 2


def test_calibrate_does_not_vouch_for_what_too_few_lessons_cannot_show(site):
    shown = site("calibrate", "--ham-lost", "0.1%").stdout
    assert "too few ham lessons to promise 0.1%: that takes 999" in shown
    assert "[thresholds]" not in shown


def test_suspects_are_the_mislabelled_lessons(tmp_path):
    index = write_index(tmp_path, [("ham", samples.spam(98)), *pairs(range(60)), ("spam", samples.ham(99))])
    run_cli("--data", tmp_path / "data", "learn", "--index", index)
    found = json.loads(run_cli("--data", tmp_path / "data", "lessons", "suspects", "--json").stdout)
    assert {(one["label"], one["from"]) for one in found} == {
        ("ham", "offers98@deals.example"),
        ("spam", "colleague1@work.example"),
    }
