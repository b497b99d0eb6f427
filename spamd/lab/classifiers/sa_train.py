"""SA-Train: SpamAssassin's rule hits and BAYES_ bands, weighted by a linear SVM.

A cycle fits the SVM, teaches its errors to the Bayes model, and works the bands out again. The
hits and tokens are real SpamAssassin's; its Bayes arithmetic is done here, so that a cycle needs no
new scan. Nothing is learned automatically. The score is the distance above the SVM's threshold.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from scipy.special import chdtr
from sklearn.feature_extraction import DictVectorizer
from sklearn.svm import SVC

from spamd.command import COMMAND
from spamd.lab.classifiers import regimes, spamassassin
from spamd.lab.classifiers.batch import Batch, Lesson
from spamd.lab.classifiers.counts import Counts, Keys
from spamd.lab.classifiers.regimes import Regime
from spamd.lab.classifiers.spamassassin import Hits
from spamd.labels import Label

BANDS = {
    "BAYES_00": (-1, 0.01),
    "BAYES_05": (0.01, 0.05),
    "BAYES_20": (0.05, 0.2),
    "BAYES_40": (0.2, 0.4),
    "BAYES_50": (0.4, 0.6),
    "BAYES_60": (0.6, 0.8),
    "BAYES_80": (0.8, 0.95),
    "BAYES_95": (0.95, 0.99),
    "BAYES_99": (0.99, 1),
    "BAYES_999": (0.999, 1),
}
# SpamAssassin's constants: Robinson's x and s, and which tokens count.
UNKNOWN, STRENGTH, MIN_DEVIATION, MAX_TOKENS = 0.538, 0.03, 0.346, 150
#: Of each class, to start Bayes off, as SpamAssassin asks; at most an eighth of the lessons.
FIRST_LESSONS = 200
PATIENCE = 3
#: In place of 0, which would turn a rule off, and with it the meta rules that build on it.
NEGLIGIBLE = 0.00001


class Bayes:
    def __init__(self) -> None:
        self._counts = Counts(bits=23)
        self._messages = Counter[Label]()
        self._learned = set[bytes]()

    def learn(self, tokens: Keys, label: Label) -> None:
        """Like sa-learn, it ignores a message that it has learned before."""
        if tokens.tobytes() not in self._learned:
            self._learned.add(tokens.tobytes())
            self._counts.add(tokens, label)
            self._messages[label] += 1

    def probability(self, tokens: Keys) -> float | None:
        hams, spams = self._messages[Label.HAM], self._messages[Label.SPAM]
        ham, spam, _ = self._counts.get(tokens)
        seen, in_spam = ham + spam.astype(float), spam / spams
        each = (STRENGTH * UNKNOWN + seen * in_spam / (in_spam + ham / hams)) / (STRENGTH + seen)
        each = each[np.abs(each - 0.5) >= MIN_DEVIATION]
        each = each[np.argsort(np.abs(each - 0.5))[-MAX_TOKENS:]]
        if not len(each):
            return None
        logs = np.log([spams / (hams + spams), hams / (hams + spams)])
        logs += np.log(1 - each).sum(), np.log(each).sum()
        spamminess, hamminess = chdtr(2 * len(each), -2 * logs)
        return float(spamminess - hamminess + 1) / 2

    def bands(self, tokens: Keys) -> list[str]:
        chance = self.probability(tokens)
        return [] if chance is None else [name for name, (low, high) in BANDS.items() if low < chance <= high]

    def backup(self, now: int) -> Iterator[str]:
        """The lines of a file for `sa-learn --restore`."""
        yield "v\t3\tdb_version"
        yield f"v\t{self._messages[Label.SPAM]}\tnum_spam"
        yield f"v\t{self._messages[Label.HAM]}\tnum_nonspam"
        tokens = np.unique(np.frombuffer(b"".join(self._learned), np.uint64))
        hams, spams, seen = self._counts.get(tokens)
        for token, ham, spam in zip(tokens[seen], hams, spams, strict=True):
            yield f"t\t{spam}\t{ham}\t{now}\t{token:010x}"


class SaTrain(Batch):
    def __init__(self) -> None:
        super().__init__()
        spamassassin.rules()
        self._regime, self._cycles = Regime.TUNE, 0
        self.bayes = Bayes()
        self.weights: dict[str, float] = {}
        self.threshold = 0.0

    def prepare(self, raw: bytes) -> Hits:
        return spamassassin.hits(raw)

    def train(self, lessons: Sequence[Lesson], regime: Regime) -> int:
        self._regime = regime
        for lesson in lessons:
            self.learn(*lesson)
        self.catch_up()
        return self._cycles

    def local_cf(self) -> Iterator[str]:
        rules = spamassassin.rules()
        yield f"# Rule scores fitted by `{COMMAND} evaluate local-cf` for SpamAssassin {rules.version}."
        yield "# Rules that the scan did not run, network tests among them, are turned off."
        yield f"required_score {self.threshold:.5f}"
        yield from ("use_bayes 1", "bayes_auto_learn 0", "bayes_min_ham_num 1", "bayes_min_spam_num 1")
        for name, stock in sorted(rules.scores.items()):
            if name in self.weights or name not in rules.manual:
                runs = bool(stock) or name in BANDS
                yield f"score {name} {round(self.weights.get(name, 0), 5) or NEGLIGIBLE * runs:.5f}"

    def _fit(self, lessons: Sequence[Lesson]) -> None:
        self.bayes = Bayes()
        everything = self._regime is Regime.EVERYTHING
        start = len(lessons) if everything else min(FIRST_LESSONS, len(lessons) // 8 + 1)
        for position in regimes.first(lessons, start):
            self.bayes.learn(lessons[position][0].tokens, lessons[position][1])
        errors = self._weigh(lessons)

        def cycle() -> int:
            nonlocal errors
            if errors:
                for hits, label in errors:
                    self.bayes.learn(hits.tokens, label)
                errors = self._weigh(lessons)
            return len(errors)

        self._cycles = regimes.repeat(cycle, self._regime, PATIENCE)

    def _weigh(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Fit the SVM to the hits and today's bands, and return the lessons that it gets wrong."""
        rules = DictVectorizer()
        table = rules.fit_transform([self._rules(hits) | {"": 0} for hits, _ in lessons])
        table.indices, table.indptr = table.indices.astype(np.int32), table.indptr.astype(np.int32)
        is_spam = np.array([label is Label.SPAM for _, label in lessons])
        svm = SVC(kernel="linear", C=1).fit(table, is_spam)
        weights = svm.coef_.toarray()[0]
        self.weights = dict(zip(rules.feature_names_, weights.tolist(), strict=True))
        self.threshold = -float(svm.intercept_[0])
        return list(compress(lessons, (table @ weights > self.threshold) != is_spam))

    def _update(self, lessons: Sequence[Lesson]) -> None:
        for hits, label in lessons:
            if self._regime is Regime.EVERYTHING or (self._scores([hits])[0] > 0) != (label is Label.SPAM):
                self.bayes.learn(hits.tokens, label)

    def _rules(self, hits: Hits) -> dict[str, int]:
        return dict.fromkeys([*hits.rules, *self.bayes.bands(hits.tokens)], 1)

    def _scores(self, prepared: Sequence[Hits]) -> list[float]:
        weight = self.weights.get
        return [sum(weight(name, 0) for name in self._rules(hits)) - self.threshold for hits in prepared]
