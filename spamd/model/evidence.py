"""Names the words and traits that weighed most in a score."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.config.model import Kind
from spamd.mail.features import SLOTS, STARTS, Features, Group, Tokens, features, tokens, trait_pairs
from spamd.mail.parse import Mail
from spamd.model import chi2, logistic
from spamd.model.memory import Match
from spamd.model.scorer import Scorer

Floats = NDArray[np.float64]

_WORD = re.compile(r"[^\0- \"#%&(-/:-@\[-`{-\x7f]*")
_MATCHES = {
    Match.RESCUED: "nearly the same as a rescued mail from this sender",
    Match.REPORTED: "nearly the same as a reported mail",
    Match.CLONED: "nearly the same as a reported mail, but with other links",
}


class Evidence(NamedTuple):
    kind: str
    text: str
    #: In log-odds; positive is spammy.
    weight: float


def evidence(scorer: Scorer, mail: Mail, kind: Kind, limit: int) -> list[Evidence]:
    """At most `limit` clues each way, the spammiest first."""
    found, distinct = tokens(mail), features(mail)
    shares = (
        _chi2_shares(scorer, found, distinct) if kind is Kind.CHI2 else _blend_shares(scorer, found, distinct)
    )
    totals = defaultdict[tuple[str, str], float](float)
    for name, weight in zip(_names(found), _credit(found, shares).tolist(), strict=True):
        totals[name] += weight
    clues = [Evidence(*name, weight) for name, weight in totals.items() if name[1]]
    if kind is Kind.BLEND:
        clues += _adjustments(scorer, distinct)
    clues.sort(key=lambda clue: -clue.weight)
    return [one for one in clues[:limit] if one.weight > 0] + [
        one for one in clues[-limit:] if one.weight < 0
    ]


def _blend_shares(scorer: Scorer, found: Tokens, distinct: Features) -> Floats:
    """What each token adds to the logistic member's log-odds, were it the only one in its slot."""
    scales = np.array(logistic.scales(distinct.edges))
    sums = logistic.group_sums(scorer.tables.weights, distinct.slots, distinct.edges, scales.tolist())
    scales *= np.array(logistic.shares(sums)) * scorer.confidence
    folded = np.where(found.slots < SLOTS, found.slots, found.slots - (SLOTS - STARTS[Group.OPENING_GRAMS]))
    shares: Floats = scorer.tables.weights[folded] * scales.repeat(found.sizes)
    return shares


def _chi2_shares(scorer: Scorer, found: Tokens, distinct: Features) -> Floats:
    rows = chi2.rows(distinct)
    leaning = chi2.leanings(scorer.tables.counts[rows], *scorer.tables.counted.tolist())
    clues = chi2.strongest(leaning)
    log_odds = dict(
        zip((rows[clues] + chi2.FIRST_SLOT).tolist(), 2 * np.arctanh(leaning[clues]), strict=True)
    )
    return np.array([log_odds.get(slot, 0.0) for slot in found.slots.tolist()])


def _credit(found: Tokens, shares: Floats) -> Floats:
    """The weight of each trait, then of each word: its own, half of its pairs', and its 4-grams'."""
    _, slot_of, repeats = np.unique(found.slots, return_inverse=True, return_counts=True)
    trait_pair, header, *words, word_pair, opening, closing = np.split(
        shares / repeats[slot_of], np.cumsum(found.sizes)[:-1]
    )
    credit, count = np.concatenate(words), len(found.traits)
    for side in trait_pairs(count):
        np.add.at(credit, side, trait_pair / 2)
    credit[-len(word_pair) - 1 : -1] += word_pair / 2
    credit[-len(word_pair) :] += word_pair / 2
    by_byte = np.zeros(len(found.text) - 3)
    by_byte[: len(header) + len(opening)] = np.concatenate((header, opening))
    by_byte[-len(closing) :] += closing
    credit[count:] += np.add.reduceat(by_byte, found.before)
    return credit


def _names(found: Tokens) -> Iterator[tuple[str, str]]:
    for name, value in found.traits.items():
        yield "trait", f"{name}: {_readable(value)}"
    sizes = found.sizes[Group.HEADER_WORDS : Group.WORD_PAIRS]
    kinds = np.repeat(["header", "title", "word"], [sizes[0] - len(found.traits), *sizes[1:]]).tolist()
    starts = (found.before + 1).tolist()
    for kind, start, end in zip(kinds, starts, [*starts[1:], None], strict=True):
        word = _WORD.findall(found.text[start:end].decode(errors="ignore"))[0]
        yield kind, "" if word == "0" else word


def _readable(value: object) -> str:
    match value:
        case tuple():
            return ", ".join(map(_readable, value))
        case bool():
            return "yes" if value else "no"
        case None | "" | b"":
            return "none"
    return value.decode() if isinstance(value, bytes) else str(value)


def _adjustments(scorer: Scorer, distinct: Features) -> Iterator[Evidence]:
    weighing = scorer.weigh(distinct, scorer.knows(distinct.correspondent))
    sums = logistic.group_sums(
        scorer.tables.weights, distinct.slots, distinct.edges, logistic.scales(distinct.edges)
    )
    yield Evidence("padding", "good words in no known order", logistic.salad(sums) * scorer.confidence)
    yield Evidence("sender", "the site has written to this address", weighing.known_sender)
    if weighing.match is not None:
        yield Evidence("copy", _MATCHES[weighing.match], weighing.blend - weighing._replace(match=None).blend)
