import csv
import math
import os
import random
import subprocess
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser

from spamd.cli import main
from spamd.config import Settings
from spamd.lab.experiments import corpus, splits
from spamd.lab.experiments.comparison import paired_test
from spamd.lab.experiments.tables import Rate, Table
from spamd.lab.experiments.trials import Lab, Split, Trial, TrialResult
from tests import samples
from tests.servers.daemon import SPAMD, run_cli
from tests.servers.process import wait_until

START = datetime(2026, 1, 5, tzinfo=UTC)
IS_SPAM = np.arange(1200) % 3 == 0


def write(folder, spam, ham, name="index"):
    """Write messages, one a day in each class, to spam/, ham/ and an index."""
    lines = []
    for label, messages in (("spam", spam), ("ham", ham)):
        (folder / label).mkdir(parents=True)
        for n, raw in enumerate(messages):
            received = f"Received: by mx; {format_datetime(START + timedelta(n))}\r\n"
            (folder / label / f"{n}.eml").write_bytes(received.encode() + raw)
            lines.append(f"{label} {label}/{n}.eml\n")
    (folder / name).write_text("".join(lines))
    return folder / name


def plain(folder, count=60, first=0):
    numbers = range(first, first + count)
    return write(folder, map(samples.spam, numbers), map(samples.ham, numbers))


def spamd(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    def run(*arguments, further=""):
        done = spamd("--data", tmp_path / "data", "evaluate", *arguments, "--csv", tmp_path / "t.csv")
        assert done.exit_code == 0, done.output
        return list(csv.DictReader((tmp_path / f"t{further}.csv").read_text().splitlines()))

    return run


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_a_sample_learns_half_the_smaller_class_and_as_much_of_the_other():
    first, second = splits.samples(IS_SPAM, 2, seed=0)
    assert np.bincount(IS_SPAM[list(first.train)]).tolist() == [200, 200]
    assert sorted(first.train + first.test) == list(range(1200))
    assert second != first == splits.samples(IS_SPAM, 1, seed=0)[0] != splits.samples(IS_SPAM, 1, seed=1)[0]


def test_folds_keep_the_ratio_and_test_each_message_once():
    folds = splits.folds(IS_SPAM, 10, seed=0)
    assert {tuple(np.bincount(IS_SPAM[list(fold.test)])) for fold in folds} == {(80, 40)}
    assert sorted(at for fold in folds for at in fold.test) == list(range(1200))
    assert not any(set(fold.train) & set(fold.test) for fold in folds)


def test_noise_flips_training_labels_in_both_classes_alike():
    split = splits.noisy(splits.balanced(IS_SPAM, (0,)), IS_SPAM, 0.02, (0,))
    assert np.bincount(IS_SPAM[list(split.flipped)]).tolist() == [4, 4]
    assert split.flipped <= set(split.train)


def test_flipped_labels_are_learned_and_true_ones_tested(tmp_path):
    items, _ = corpus.collect(corpus.from_index(plain(tmp_path)), 1000, 0)
    lab = Lab(items, Settings(), lambda results, *_: results)
    train, test, _ = splits.balanced(lab.is_spam, (0,))
    trials = [Trial("ngram-1", Split(train, test, frozenset(flipped))) for flipped in ((), train)]
    assert [run.wrong for run in lab.run("", {"": trials})[""]] == [0, 1]


def test_the_paired_t_test_matches_a_worked_example():
    def runs(*errors):
        return [TrialResult(np.zeros(100, bool), np.zeros(100), np.arange(100) < count) for count in errors]

    # Differences 1, 2, 3 have mean 2 and deviation 1. With 2 degrees of freedom, p = 1 - t / sqrt(t^2 + 2).
    test = paired_test(runs(6, 9, 4), runs(5, 7, 1))
    assert test["difference in wrong %"] == pytest.approx((2, 1))
    assert (test["t"], test["p"]) == pytest.approx((2 * math.sqrt(3), 1 - math.sqrt(12 / 14)))
    assert math.isnan(paired_test(runs(1, 2), runs(1, 2))["p"])


def test_each_policy_learns_only_the_errors_that_the_paper_gives_it(tmp_path, table):
    # From day 28 on, each class turns to words that were only seen in the other.
    def mail(old, new):
        return [samples.message("a@b.example", "x", old if n < 28 else new, f"{old}{n}") for n in range(70)]

    index = write(tmp_path, mail("casino jackpot", "garden"), mail("garden agenda", "casino"))
    rows = table("drift", index, "--model", "ngram-1", "--train", 56, further="-weeks")
    last = {row["policy"]: row for row in rows if row["week"] == "6"}
    assert {(row["ham"], row["spam"]) for row in rows} == {("7", "7")}
    assert column(last.values(), "spam missed %") == [100, 0, 0, 0]
    assert column(last.values(), "ham lost %") == [100, 100, 0, 0]
    assert list(last) == ["None", "NoHamTOE", "AlwaysTOE", "default"]


def test_pooling_fails_where_one_users_spam_is_anothers_ham(tmp_path, table):
    write(tmp_path / "a", map(samples.spam, range(40)), map(samples.ham, range(40)))
    write(tmp_path / "b", map(samples.ham, range(40, 80)), map(samples.spam, range(40, 80)))
    boxes = [
        word for user in "ab" for word in ("--mailbox", tmp_path / user / "spam", tmp_path / user / "ham")
    ]
    alone, pooled = table("mailboxes", *boxes, "--model", "ngram-1", "--repeats", 2)
    assert (alone["training"], float(alone["wrong %"])) == ("per mailbox", 0)
    assert float(pooled["wrong %"]) > 30


def test_one_corpus_is_split_by_recipient(tmp_path, table):
    def deliver(make):
        return [b"Delivered-To: <%b@example.org>\r\n" % (b"Ann", b"bob")[n % 2] + make(n) for n in range(80)]

    index = write(tmp_path, deliver(samples.spam), deliver(samples.ham))
    rows = table("mailboxes", index, "--model", "ngram-1", further="-each-mailbox")
    assert {row["mailbox"] for row in rows} == {"ann@example.org", "bob@example.org"}


def test_figures_depend_on_the_seed_and_not_on_the_cores(tmp_path, table, monkeypatch):
    mixed = [make(n) for n in range(60) for make in (samples.spam, samples.ham)]
    random.Random(0).shuffle(mixed)
    command = (
        "curves",
        write(tmp_path, mixed[:60], mixed[60:]),
        "--model",
        "crm114",
        "--size",
        10,
        "--size",
        50,
    )
    rows = table(*command)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert table(*command) == rows != table(*command, "--seed", 1)
    assert column(rows, "lessons") == [10, 50]


def test_workers_end_when_the_command_is_killed(tmp_path):
    command = [*SPAMD, "evaluate", "samples", plain(tmp_path), "--model=ngram-1", "--repeats=9999"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        workers = wait_until(psutil.Process(run.pid).children)
        run.kill()
    wait_until(lambda: all(map(has_ended, workers)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_index_mailboxes_and_the_ledger_all_serve(tmp_path, table):
    index, boxes = plain(tmp_path), ("--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
    run_cli("--data", tmp_path / "data", "learn", *boxes)
    for source in ((index,), boxes, ("--ledger",)):
        rows = table("crossval", *source, "--folds", 2, "--model", "blend", "--model", "crm114")
        assert column(rows, "(1-ROCA)%") == [0, 0]


def test_copies_count_once_and_a_limit_samples_the_whole_corpus(tmp_path):
    items = list(corpus.from_index(plain(tmp_path, 100)))
    kept, distinct = corpus.collect(items * 2, 120, 0)
    assert (len(kept), distinct) == (120, 200)
    assert kept == [item for item in items if item in kept]


@pytest.mark.parametrize(
    ("spam", "ham", "arguments", "message"),
    [
        (0, 0, ["samples"], "the INDEX is empty"),
        (50, 0, ["report"], "only one class (50 spam and 0 ham"),
        (50, 5, ["noise"], "too small to split (50 spam and 5 ham"),
        (40, 40, ["crossval", "--folds=41"], "too small for 41 folds"),
        (40, 40, ["curves", "--size=100"], "the most is 64"),
        (40, 40, ["drift", "--train=70"], "the late part has 5 spam and 5 ham"),
        (40, 40, ["mailboxes"], "too small to split by mailbox"),
        (40, 40, ["samples", "--csv=/no/such/file.csv"], "cannot write /no/such/file.csv"),
    ],
)
def test_unsuitable_input_gets_a_message_that_says_so(tmp_path, spam, ham, arguments, message):
    index = write(tmp_path, map(samples.spam, range(spam)), map(samples.ham, range(ham)))
    done = spamd("evaluate", *arguments, index, "--model=ngram-1")
    assert done.exit_code == 1
    assert message in done.output


def test_a_name_cannot_become_a_formula_in_a_spreadsheet(tmp_path):
    Table("", [{"mailbox": "=1+1", "rate": Rate(1.5, 0.25)}]).write_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "mailbox,rate,rate sd\n'=1+1,1.5,0.25\n"


def test_the_report_is_one_page_with_advice_in_which_names_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>\x1b[2J"
    indexes = [plain(tmp_path / name, 40), plain(tmp_path / "other", 40, first=40)]
    options = ["--repeats=2", "--model=chi2", "--model=ngram-2", "--plots", tmp_path / "plots"]
    done = spamd(
        "evaluate", "report", *indexes, *options, "-o", tmp_path / "r.html", "--csv", tmp_path / "csv"
    )
    page = LexborHTMLParser((tmp_path / "r.html").read_text())
    assert "\x1b[2J" not in done.output
    assert [h.text() for h in page.css("h3")][:2] == ["Use chi2", "Keep the default policy"]
    assert [image.attributes["src"][:18] for image in page.css("img")] == ["data:image/svg+xml"] * 9
    assert not page.css("script, link, [onerror], .skipped")
    assert "<img src=x onerror=alert(1)>" in page.css_first("#mailboxes").text()
    assert (len(list((tmp_path / "plots").iterdir())), len(list((tmp_path / "csv").iterdir()))) == (9, 13)


def test_the_report_says_what_it_could_not_run(tmp_path):
    spamd(
        "evaluate", "report", plain(tmp_path, 40), "--repeats=2", "--model=ngram-1", "-o", tmp_path / "r.html"
    )
    page = LexborHTMLParser((tmp_path / "r.html").read_text())
    assert "too small to split by mailbox" in page.css_first("#mailboxes .skipped").text()
