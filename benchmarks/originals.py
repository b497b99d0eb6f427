"""Compare our chi2 with the real SpamBayes, and our crm114 with the real CRM114 in its Markov mode.

All four learn the same 1:1 sample of a corpus and score the rest. SpamBayes needs Python 2.7:

    micromamba create -p py27 -c conda-forge python=2.7 pip && py27/bin/pip install spambayes
    PYTHON2=py27/bin/python python -m benchmarks.originals [CORPUS]
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks import harness
from spamd.evaluation.protocol import Classifier, Prediction
from spamd.lab.classifiers import regimes
from spamd.lab.classifiers.crm114 import MAX_BYTES
from spamd.lab.classifiers.regimes import Regime
from spamd.lab.classifiers.registry import create
from spamd.lab.experiments import splits
from spamd.lab.experiments.tables import Rate, Table, rates
from spamd.lab.experiments.trials import Outcome
from spamd.labels import Label, Source


class RealCrm114:
    FLAGS = "<markovian microgroom>"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for label in Label:
            self.learn(b"", label)

    def prepare(self, raw: bytes) -> bytes:
        return raw[:MAX_BYTES]

    def classify(self, prepared: bytes) -> Prediction:
        program = f"isolate (:s:); {{ classify {self.FLAGS} (spam.css | ham.css) (:s:) }}; output /:*:s:/"
        score = float(self._run(program, prepared).split(b"pR:")[1].split()[0])
        return Prediction(score, score > 0)

    def learn(self, prepared: bytes, label: Label, source: Source = Source.POSTMASTER) -> None:
        self._run(f"learn {self.FLAGS} ({label}.css)", prepared)

    def _run(self, program: str, text: bytes) -> bytes:
        return subprocess.check_output(["crm", f"-{{ {program} }}"], input=text, cwd=self.folder)


def classify(
    model: Classifier, regime: Regime, train: list[harness.Row], test: list[harness.Row]
) -> list[Prediction]:
    regimes.train(model, [(model.prepare(file.read_bytes()), Label(label)) for label, file in train], regime)
    return [model.classify(model.prepare(file.read_bytes())) for _, file in test]


def real_spambayes(folder: Path, train: list[harness.Row], test: list[harness.Row]) -> list[Prediction]:
    index = harness.write_index(folder / "index", train + test)
    command = [
        sys.executable,
        harness.SHARED / "tools/peer-scores",
        "spambayes",
        index,
        f"--train={len(train)}",
    ]
    lines = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]
    return [Prediction(float(score), verdict == "spam") for _, _, score, verdict in lines]


def compare(test: list[harness.Row], predictions: dict[str, list[Prediction]]) -> None:
    is_spam = np.array([label == "spam" for label, _ in test])
    ours, theirs = outcomes = [
        Outcome(is_spam, np.array([one.score for one in run]), np.array([one.spam for one in run]))
        for run in predictions.values()
    ]
    rows = [{"model": name, **rates([one])} for name, one in zip(predictions, outcomes, strict=True)]
    same, ranks = Rate.of((ours.flagged == theirs.flagged).mean()), spearmanr(ours.scores, theirs.scores)
    print("", *Table("", rows).lines(), sep="\n")
    print(f"Same verdict on {same}%. Rank correlation of the scores {ranks.statistic:.3f}.", flush=True)


def main(name: str = "spamassassin") -> None:
    rows = harness.corpus(name)
    (split,) = splits.samples(np.array([label == "spam" for label, _ in rows]), repeats=1, seed=0)
    train, test = [rows[at] for at in split.train], [rows[at] for at in split.test]
    print(f"{name}: learn {len(train):,}, score {len(test):,}")
    with harness.scratch() as folder:
        chi2 = classify(create("chi2"), Regime.EVERYTHING, train, test)
        compare(test, {"chi2": chi2, "SpamBayes": real_spambayes(folder, train, test)})
        models = {"crm114": create("crm114"), "CRM114": RealCrm114(folder)}
        compare(test, {name: classify(model, Regime.TUNE, train, test) for name, model in models.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
