"""Spam with hammy words added, beside bogofilter and CRM114. Each filter is set to lose 1% of ham.

The spammer is given the site's own ham lessons: `words` are those that most favour ham, and `prose` is
running text from them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.trials import editing
from benchmarks.trials.corpora import Figure, LabelledMail, labelled_mail, only, split, taught
from benchmarks.trials.peers import PEERS, peer_scores
from spamd.evaluation.measures import missed_when_losing
from spamd.labels import Label

PLACES = {
    "before": editing.pad_before,
    "after": editing.pad_after,
    "hidden": editing.pad_hidden,
    "decoy": editing.pad_decoy,
}
SIZES = (200, 5000)


def padding(corpora: Path, spams: int = 300, peers: Iterable[str] = tuple(PEERS)) -> Iterator[Figure]:
    pool, unseen = split(labelled_mail(corpora, "spamassassin"), 4000)
    ham = [one.raw for one in only(Label.HAM, unseen)]
    spam = [one.raw for one in only(Label.SPAM, unseen)[:spams]]
    cases = {"none": spam} | dict(padded(spam, pool))
    mail, model = ham + [raw for case in cases.values() for raw in case], taught(pool)
    ours = _missed([model.classify(model.prepare(raw)).score for raw in mail], len(ham), len(cases))
    theirs = {name: _missed(peer_scores(name, pool, mail), len(ham), len(cases)) for name in peers}
    for at, case in enumerate(cases):
        beside = "".join(f", {name} {missed[at]:.1%}" for name, missed in theirs.items())
        half = min(missed[at] for missed in theirs.values()) / 2 if theirs and case != "none" else None
        yield Figure(case + beside, ours[at], at_most=half)


def _missed(scores: Sequence[float], hams: int, cases: int) -> list[float]:
    ham = np.sort(scores[:hams])
    return [missed_when_losing(0.01, ham, np.sort(case)) for case in np.split(np.array(scores[hams:]), cases)]


def padded(spam: Sequence[bytes], lessons: Sequence[LabelledMail]) -> Iterator[tuple[str, list[bytes]]]:
    for kind, draw in _sources(lessons).items():
        for size in SIZES:
            for place, pad in PLACES.items():
                rng = Random(size)
                yield f"{size:,} {kind} {place}", [pad(raw, _lines(draw(rng, size))) for raw in spam]


def _sources(lessons: Sequence[LabelledMail]) -> dict[str, Callable[[Random, int], list[bytes]]]:
    texts = {label: [_words(one.raw) for one in only(label, lessons)] for label in Label}
    ham, spam = (
        Counter(word for text in texts[label] for word in set(text)) for label in (Label.HAM, Label.SPAM)
    )
    hammiest = sorted(ham, key=lambda word: ((spam[word] + 1) / ham[word], word))
    prose = [word for text in texts[Label.HAM] for word in text]
    return {
        "words": lambda rng, size: rng.sample(hammiest[: size + 1000], size),
        "prose": lambda rng, size: prose[(start := rng.randrange(len(prose) - size)) : start + size],
    }


def _words(raw: bytes) -> list[bytes]:
    plain = [text for part, text in editing.texts(editing.load(raw)) if part.get_content_subtype() == "plain"]
    return re.findall(rb"(?<!\S)[A-Za-z']{1,15}(?=[.,]?\s)", b" ".join(plain))


def _lines(words: Sequence[bytes]) -> bytes:
    return b"\n".join(b" ".join(words[at : at + 10]) for at in range(0, len(words), 10))
