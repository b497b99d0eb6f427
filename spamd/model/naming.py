"""Credits the weights of a mail's features to the words and traits that they were made from."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spamd.mail.features import Group, Tokens, trait_pairs
from spamd.model.member import Evidence

Floats = NDArray[np.float64]

_WORD = re.compile(r"[^\0- \"#%&(-/:-@\[-`{-\x7f]*")


def named(found: Tokens, shares: Floats) -> Iterator[Evidence]:
    totals = defaultdict[tuple[str, str], float](float)
    for name, weight in zip(_names(found), _credit(found, shares).tolist(), strict=True):
        totals[name] += weight
    return (Evidence(*name, weight) for name, weight in totals.items() if name[1])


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
