"""Naive Bayes on the phrases of up to n words in a message's sender, subject and text.

A phrase counts once a message. Counts are Laplace-smoothed, and unseen phrases are left out.
The score is the log-odds; above 0 is spam.
"""

import math
import re
from collections import Counter

import numpy as np

from spamd.evaluation.protocol import Prediction
from spamd.lab.classifiers.counts import PLACES, Counts, Keys, hashes
from spamd.labels import Label, Source
from spamd.mail.parse import Mail, parse

WORD = re.compile(r"[\w$]+(?:[-'.@]\w+)*")  # Keeps f-r-e-e and addresses whole.


class Ngrams:
    def __init__(self, length: int) -> None:
        self._length = length
        self._counts = Counts(bits=22 + length // 2)
        self._messages = Counter[Label]()
        self._phrases_seen = Counter[Label]()

    def prepare(self, raw: bytes) -> Keys:
        return self.prepare_mail(parse(raw))

    def prepare_mail(self, mail: Mail, digest: bytes = b"") -> Keys:
        return hashes(map(str.encode, WORD.findall(f"{mail.sender} {mail.subject} {mail.text}".lower())))

    def classify(self, prepared: Keys) -> Prediction:
        ham, spam, _ = self._counts.get(self._phrases(prepared))
        score = self._log_joint(spam + 1.0, Label.SPAM) - self._log_joint(ham + 1.0, Label.HAM)
        return Prediction(score, score > 0)

    def learn(self, prepared: Keys, label: Label, source: Source = Source.POSTMASTER) -> None:
        phrases = self._phrases(prepared)
        self._counts.add(phrases, label)
        self._messages[label] += 1
        self._phrases_seen[label] += len(phrases)

    def _log_joint(self, smoothed: np.ndarray, label: Label) -> float:
        total = self._phrases_seen[label] + self._counts.distinct
        return math.log(self._messages[label] + 1) + float(np.log(smoothed / total).sum())

    def _phrases(self, words: Keys) -> Keys:
        by_length = [words * PLACES[0]]
        for place in range(1, self._length):
            by_length.append(by_length[-1][:-1] + words[place:] * PLACES[place])
        return np.unique(np.concatenate(by_length), return_counts=True)[0]  # Sorting beats numpy's hashing.
