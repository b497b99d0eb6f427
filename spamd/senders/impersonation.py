"""Tells whether a domain or a display name is made to be mistaken for another."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

#: One edit turns a shorter name into too many honest ones. From LONG letters on, two edits still deceive.
SHORT, LONG = 6, 12

_SHAPES = str.maketrans("01i5", "olls", "-")
_PAIRS = {"rn": "m", "vv": "w"}
_PAIR = re.compile("|".join(_PAIRS))
_WORD = re.compile(r"\w+")
_DIGITS = re.compile(r"\d+")


class Regulars:
    """Domains that fraud may imitate."""

    def __init__(self) -> None:
        self._shapes: dict[str, str] = {}

    def add(self, domain: str) -> None:
        self._shapes[domain] = skeleton(_parts(domain)[0])

    def __len__(self) -> int:
        return len(self._shapes)

    def __contains__(self, domain: str) -> bool:
        return domain in self._shapes

    def near(self, host: str, domain: str) -> set[str]:
        """The few that are worth comparing with a sender's."""
        found = extract(
            skeleton(_parts(domain)[0]), self._shapes, scorer=OSA.distance, score_cutoff=3, limit=20
        )
        starts = (host.rsplit(".", cut)[0] for cut in range(1, host.count(".")))
        return {real for _, _, real in found} | (self._shapes.keys() & starts)


def imitates(host: str, domain: str, real: str) -> bool:
    """Whether a sender's host, in its registered `domain`, passes for a `real` domain that is not its own.

    The same name under another suffix is no imitation: that is how firms, and namesakes, register.
    """
    (name, suffix), (real_name, real_suffix) = _parts(domain), _parts(real)
    if host.startswith(f"{real}.") and host != domain:
        return True
    if name == real_name:
        return len(real_suffix) > 2 and OSA.distance(suffix, real_suffix) == 1
    shape, real_shape = skeleton(name), skeleton(real_name)
    if shape in (real_shape, real_shape + skeleton(real_suffix)):
        return True
    if suffix != real_suffix or _DIGITS.sub("0", name) == _DIGITS.sub("0", real_name):
        return False
    edits = (len(real_name) >= SHORT) + (len(real_name) >= LONG)
    return min(OSA.distance(shape, real_shape), OSA.distance(name, real_name)) <= edits


def has_name(display_name: str, names: Collection[str]) -> bool:
    """Whether it has every word of one of the names, in any order and among any others."""
    shown = _words(display_name)
    return any(_words(name) <= shown or skeleton(name.replace(" ", "")) in shown for name in names)


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(_WORD.findall(skeleton(name.replace("-", " ").replace("_", " "))))


@lru_cache(maxsize=8192)
def _parts(domain: str) -> tuple[str, str]:
    name, _, suffix = domain.partition(".")
    if name.startswith("xn--"):
        with suppress(UnicodeError):
            name = name[4:].encode().decode("punycode")
    return name, suffix


@lru_cache(maxsize=8192)
def skeleton(text: str) -> str:
    """The same for texts that look the same: without accents, and with one letter for each shape."""
    if not text.isascii():
        text = "".join(map(_latin, unicodedata.normalize("NFKD", text)))
    return _PAIR.sub(lambda pair: _PAIRS[pair[0]], text.lower().translate(_SHAPES))


@lru_cache(maxsize=4096)
def _latin(character: str) -> str:
    if character.isascii():
        return character
    if unicodedata.category(character) in ("Mn", "Cf"):
        return ""
    from confusable_homoglyphs.confusables import (
        confusables_data,
    )  # Unicode's table: large, and seldom needed.

    twins: list[str] = [twin["c"] for twin in confusables_data.get(character, ())]
    return next(filter(str.isascii, twins), character.lower())
