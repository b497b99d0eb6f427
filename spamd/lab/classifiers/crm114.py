"""CRM114's Markovian classifier: sparse binary polynomial hashing over a window of five words.

Each word makes 16 phrases with the four before it, each of those kept or skipped. A phrase of n
words weighs 4^(n-1). The score is CRM114's pR, the base-10 log-odds; above 0 is spam.
"""

import re

import numpy as np

from spamd.evaluation.protocol import Prediction
from spamd.lab.classifiers.counts import PLACES, Counts, Keys, hashes
from spamd.labels import Label, Source
from spamd.mail.headers import stamp

WINDOW = 5
MAX_BYTES = 10_000  # The cut that CRM114's author advises, and the paper's for noise and drift.
WORD = re.compile(rb"[!-~]+")
WEIGHTS = 4 ** np.bitwise_count(np.arange(2 ** (WINDOW - 1))).astype(np.float32)
#: Keeps one phrase's probability within 1/16 of a half.
CAUTION = 16


def phrases(words: Keys) -> Keys:
    """A column for each word. Row r keeps the word k places back if bit k-1 of r is set."""
    padded = np.concatenate([np.full(WINDOW - 1, 1 << 40, np.uint64), words])
    rows: Keys = (words * PLACES[0])[np.newaxis]
    for back in range(1, WINDOW):
        rows = np.concatenate([rows, rows + padded[WINDOW - 1 - back : -back] * PLACES[back]])
    return rows


class Crm114:
    def __init__(self) -> None:
        self._counts = Counts(bits=24)

    def prepare(self, raw: bytes) -> Keys:
        return hashes(WORD.findall(stamp(raw[:MAX_BYTES], [])))  # Without the verdict that it was given.

    def classify(self, prepared: Keys) -> Prediction:
        ham, spam, seen = self._counts.get(phrases(prepared).ravel())
        weights = WEIGHTS.repeat(len(prepared)).compress(seen)
        ham_hits, spam_hits = ham * weights, spam * weights
        lean = (spam_hits - ham_hits) / (CAUTION * (spam_hits + ham_hits + 1))
        score = float(np.log10((0.5 + lean) / (0.5 - lean)).sum())
        return Prediction(score, score > 0)

    def learn(self, prepared: Keys, label: Label, source: Source = Source.POSTMASTER) -> None:
        self._counts.add(phrases(prepared).ravel(), label)
