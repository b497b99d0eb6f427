import subprocess
import sys

import pytest

from spamd.errors import SpamdError
from spamd.lab.classifiers.registry import MODELS, create
from spamd.labels import Label
from tests import samples
from tests.servers.daemon import run_cli

WITHOUT_THE_EXTRA = (
    "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'matplotlib', 'jinja2']));"
    "from spamd.cli import main; main()"
)


@pytest.fixture
def index(tmp_path):
    (tmp_path / "1").write_bytes(samples.spam())
    (tmp_path / "index").write_text("spam 1\n")
    return tmp_path / "index"


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.view != "spamassassin"])
def test_every_model_learns_one_lesson_at_a_time_and_scores_broken_mail(name):
    model = create(name)
    broken = [model.prepare(raw) for raw in (b"", b"\xff\x00\xfe", b"Subject: x")]
    assert not model.classify(broken[0]).spam
    for n in range(26):
        model.learn(model.prepare(samples.spam(n)), Label.SPAM)
        model.learn(model.prepare(samples.ham(n)), Label.HAM)
        if n >= 22:
            assert model.classify(model.prepare(samples.spam(n + 100))).spam
            assert not model.classify(model.prepare(samples.ham(n + 100))).spam
    assert all(abs(model.classify(one).score) < 1e6 for one in broken)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(SpamdError, match="choose from blend, chi2, crm114"):
        create("bayes")


def test_without_the_extra_our_models_run_and_the_rest_says_what_to_install(index):
    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_THE_EXTRA, "evaluate", *arguments, index]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run("online", "--model", "blend").returncode == 0
    for refused in (run("online", "--model", "spambase-mlp"), run("report")):
        assert refused.returncode == 1
        assert refused.stderr.startswith("Error: this needs the lab extra")
        assert "pip install '.[lab]'" in refused.stderr


def test_without_spamassassin_its_models_say_what_to_install(index):
    refused = run_cli(
        "evaluate", "online", index, "--model", "heuristics", check=False, env={"PATH": "/none"}
    )
    assert refused.returncode == 1
    assert "apt install spamassassin" in refused.stderr
