import re
import subprocess

import numpy as np
import pytest

from spamd.lab.classifiers import spamassassin
from spamd.lab.classifiers.regimes import Regime
from spamd.lab.classifiers.registry import create
from spamd.lab.classifiers.sa_train import Bayes
from spamd.lab.classifiers.spamassassin import Hits
from spamd.labels import Label
from tests import samples
from tests.servers.daemon import run_cli
from tests.servers.process import need

MIXED = samples.message("a@work.example", "hello", "casino jackpot bitcoin meeting agenda", "mixed")
DRUGS = samples.message("a@b.example", "BUY IT ALL TODAY, EVERYONE", "Cheap v1agra for $1,000,000 dollars")


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    need("spamassassin")
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setenv("HOME", str(folder))
        yield folder


def real(program, folder, config, *arguments, stdin=b""):
    """Run SpamAssassin's own command, with `config` read after its rules and a Bayes database in `folder`."""
    (folder / "prefs").write_text(config)
    options = ["-L", "-p", folder / "prefs", f"--cf=bayes_path {folder}/bayes", "--cf=dns_available no"]
    options += [
        "--cf=add_header all Test _BAYES_ _TESTSSCORES(,)_",
        "--cf=report_safe 0",
        "--cf=fold_headers 0",
    ]
    return subprocess.check_output([need(program), *options, *arguments], input=stdin).decode()


def real_verdict(folder, config, raw):
    marked = real("spamassassin", folder, config, stdin=raw)
    bayes, hits = re.search(r"X-Spam-Test: (\S+) (\S+)", marked).groups()
    scores = {name: float(score) for name, score in re.findall(r"(\w+)=([^,]+)", hits)}
    return float(bayes), scores, "X-Spam-Flag: YES" in marked


def tokens(*numbers):
    return np.array(numbers, np.uint64)


def test_the_svm_finds_the_widest_margin():
    # One rule for each class: the widest margin has weights 1 and -1, and its threshold at 0.
    model = create("sa-train")
    model.train(
        [(Hits(["S"], 0, tokens()), Label.SPAM), (Hits(["H"], 0, tokens()), Label.HAM)] * 3, Regime.TUNE
    )
    assert (model.weights["S"], model.weights["H"], model.threshold) == pytest.approx((1, -1, 0), abs=1e-3)
    assert model.classify(Hits(["S", "UNHEARD_OF"], 0, tokens())) == (pytest.approx(1, abs=1e-3), True, False)


def test_a_cycle_teaches_the_svms_errors_to_bayes():
    # No rule tells these apart, and the first lessons leave most tokens unknown.
    lessons = [(Hits([], 0, tokens(n)), Label.SPAM if n % 4 == 0 else Label.HAM) for n in range(1, 41)]
    model = create("sa-train")
    assert model.train(lessons, Regime.TUNE) == 1
    assert [model.classify(hits).spam for hits, _ in lessons] == [label is Label.SPAM for _, label in lessons]
    assert model.bayes.bands(tokens(40)) != []
    assert model.bayes.bands(tokens(39)) == []


def test_bayes_gives_the_probability_that_sa_learn_and_spamassassin_give(tmp_path):
    config = "bayes_min_ham_num 1\nbayes_min_spam_num 1\nbayes_auto_learn 0\n"
    bayes = Bayes()
    for label, write, count in ((Label.SPAM, samples.spam, 3), (Label.HAM, samples.ham, 5)):
        (tmp_path / label).mkdir()
        for n in range(count):
            (tmp_path / label / str(n)).write_bytes(write(n))
            bayes.learn(spamassassin.hits(write(n)).tokens, label)
    real("sa-learn", tmp_path, config, "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
    expected, _, _ = real_verdict(tmp_path, config, MIXED)
    assert 0.001 < expected < 0.999
    assert bayes.probability(spamassassin.hits(MIXED).tokens) == pytest.approx(expected, abs=1e-4)


def test_heuristics_give_spamassassins_own_total(tmp_path):
    _, scores, flagged = real_verdict(tmp_path, "use_bayes 0\n", DRUGS)
    model = create("heuristics")
    assert "SUBJ_ALL_CAPS" in scores
    assert model.classify(model.prepare(DRUGS))[:2] == (
        pytest.approx(sum(scores.values()), abs=1e-3),
        flagged,
    )


def test_a_message_is_scanned_once_and_cached_for_its_owner_alone(monkeypatch):
    first = spamassassin.hits(DRUGS)
    monkeypatch.setattr(spamassassin, "_ask", None)
    assert spamassassin.hits(DRUGS).rules == first.rules
    folder = spamassassin.cache_folder()
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))


def test_real_spamassassin_accepts_local_cf_and_scores_as_we_do(tmp_path):
    mail = [
        (write(n), label)
        for n in range(40)
        for write, label in ((samples.spam, Label.SPAM), (samples.ham, Label.HAM))
    ]
    for n, (raw, _) in enumerate(mail):
        (tmp_path / f"{n}.eml").write_bytes(raw)
    (tmp_path / "index").write_text("".join(f"{label} {n}.eml\n" for n, (_, label) in enumerate(mail)))
    run_cli("evaluate", "local-cf", tmp_path / "index", "-o", tmp_path / "local.cf")
    config = (tmp_path / "local.cf").read_text()
    real("spamassassin", tmp_path, config, "--lint")
    real("sa-learn", tmp_path, config, "--restore", tmp_path / "local.cf.bayes")
    model = create("sa-train")
    model.train([(model.prepare(raw), label) for raw, label in mail], Regime.TUNE)
    for raw, is_spam in ((samples.spam(99), True), (samples.ham(99), False)):
        _, scores, flagged = real_verdict(tmp_path, config, raw)
        assert flagged == is_spam
        assert sum(scores.values()) - model.threshold == pytest.approx(
            model.classify(model.prepare(raw)).score, abs=0.01
        )
    assert (tmp_path / "local.cf.bayes").stat().st_mode & 0o077 == 0
