# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""Hashes a mail's traits, words and pairs in one pass. The hashes are the same on every machine.

A single trait or word has an odd hash, and a pair, or five bytes, an even one.
"""

import cython
from cython.cimports.native import (
    MAX_FEATURES,
    OPENING_BYTES,
    SIGNATURE_BYTES,
    Bytes,
    GramBits,
    Lowest,
    U16s,
    U32s,
    as_u16,
    as_u32,
    index,
    memset,
    u32,
    u64,
    unset_bytes,
)

_IN_WORD = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"$'!" else 0 for byte in range(256))
# Every digit reads as 0, so that no date or serial number can be learned.
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_LETTERS = _IN_WORD.translate(_ZEROED)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(value: u32) -> u32:
    first: u32 = 0x7FEB352D
    second: u32 = 0x446CA68B
    value = (value ^ value >> 16) * first
    value = (value ^ value >> 15) * second
    return value ^ value >> 16


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _pair(first: u32, second: u32) -> u32:
    return _mixed(first * 3 + second) >> 1 << 1


@cython.cfunc
def _of_trait(hashed: u32, value: object) -> u32:
    byte: u32
    if isinstance(value, str):
        text: str = value
        for character in text:
            hashed = hashed * 16777619 ^ ord(character)
    elif isinstance(value, bytes):
        raw: bytes = value
        for byte in raw:
            hashed = hashed * 16777619 ^ byte
    elif isinstance(value, tuple):
        for part in value:
            hashed = _of_trait(hashed, part)
    elif isinstance(value, int):
        byte = value
        hashed = hashed * 16777619 ^ byte + 0x110000  # Unlike any character.
    return _mixed(hashed + 1)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _stands_alone(text: Bytes, at: index) -> bool:
    """Thai to Khmer (U+0E00 to U+17FF), and the signs, Chinese and Japanese (U+2000 to U+9FFF)."""
    if text[at] < 0xE0:
        return False
    return (
        text[at + 1] >= 0xB8
        if text[at] == 0xE0
        else text[at + 1] < 0xA0
        if text[at] == 0xE1
        else text[at] < 0xEA
    )


@cython.final
@cython.cclass
class Hasher:
    """Collects the features of one text, each once, in reading order."""

    _count: index
    _text: bytes
    _packed_hashes: bytes
    _packed_origins: bytes
    _packed_tables: tuple[bytes, bytes]
    _hashes: U32s
    _origins: U16s
    #: A hash table of the words and pairs so far, each as its position plus 1.
    _places: U16s
    _mask: u32
    #: For each byte of the text, the position of the word that it is in or follows.
    _words: U16s
    _last_word: index
    _lowest: Lowest

    def __init__(self, text: bytes, traits: dict[str, object], grams: index) -> None:
        """The first features are the traits."""
        room: index = len(text) + grams + len(traits) * (len(traits) + 3) // 2 + 8
        if room > MAX_FEATURES:
            raise ValueError("too much text for one mail's features")
        self._mask = 255
        while self._mask < len(text) * 5 // 4:
            self._mask = self._mask * 2 + 1
        places, words = unset_bytes(2 * (self._mask + 1)), unset_bytes(2 * len(text))
        self._text, self._packed_tables = text, (places, words)
        self._packed_hashes, self._packed_origins = unset_bytes(4 * room), unset_bytes(4 * room)
        self._hashes, self._origins = as_u32(self._packed_hashes), as_u16(self._packed_origins)
        self._places, self._words = as_u16(places), as_u16(words)
        memset(self._places, 0, len(places))
        memset(self._lowest, 255, 4 * SIGNATURE_BYTES)
        for name, value in traits.items():
            self._last_word = self._add(_of_trait(_of_trait(1, name), value) | 1, 0, 0)

    def add_trait_pairs(self, start: index, end: index) -> int:
        """Each of these traits with itself and those before it. Returns the count of features so far."""
        first: index
        second: index
        for second in range(start, end):
            for first in range(second + 1):
                self._add(_pair(self._hashes[first], self._hashes[second]), first, second)
        return self._count

    def add_words(self, at: index, end: index, salt: u32, pairs: bool, opening: index, whole: bool) -> int:
        """Those of a part of the text.

        The salt keeps apart the same word in two parts. The first `opening` pairs go into the signature's
        opening, and with `whole` all go into the rest of it.
        """
        text: Bytes = self._text
        table: bytes = _LETTERS
        letters: Bytes = table
        word: u32
        previous: index = -1
        place: index = self._last_word
        while at < end:
            if not letters[text[at]]:
                self._words[at] = place
                at += 1
                continue
            start, word = at, salt
            stop = min(at + 3, end) if _stands_alone(text, at) else end
            while at < stop and letters[text[at]] and (at == start or not _stands_alone(text, at)):
                word = word * 16777619 ^ letters[text[at]]
                at += 1
            place = self._add_once(_mixed(word) | 1, start, at)
            for byte in range(start, at):
                self._words[byte] = place
            if pairs and previous >= 0:
                pair = _pair(self._hashes[previous], self._hashes[place])
                self._add_once(pair, previous, place)
                if opening > 0:
                    self._keep_lowest(pair, 0, OPENING_BYTES)
                    opening -= 1
                if whole:
                    self._keep_lowest(pair, OPENING_BYTES, SIGNATURE_BYTES - OPENING_BYTES)
            self._last_word = previous = place
        return self._count

    def add_grams(self, start: index, end: index) -> int:
        """Every five bytes of a part whose words are added."""
        text: Bytes = self._text
        table: bytes = _ZEROED
        zeroed: Bytes = table
        hashes, origins, words, count = self._hashes, self._origins, self._words, self._count
        gram: u64 = 0
        factor: u64 = 0x1E3779B97F4A7C15
        at: index
        # A repeat is overwritten, which is much quicker than a test that the processor cannot predict.
        seen = cython.declare(GramBits)
        memset(seen, 0, 0x2000)
        for at in range(start, end):
            gram = gram << 8 | zeroed[text[at]]
            if at >= start + 4:
                hashed = _mixed((gram << 24) * factor >> 32)
                hashes[count] = hashed >> 1 << 1
                origins[2 * count], origins[2 * count + 1] = words[at - 3], words[at - 1]
                count += not seen[hashed >> 19] >> (hashed >> 16 & 7) & 1
                seen[hashed >> 19] |= 1 << (hashed >> 16 & 7)
        self._count = count
        return count

    def hashes(self) -> bytes:
        """32 bits for each feature."""
        return self._packed_hashes[: 4 * self._count]

    def origins(self) -> bytes:
        """Twice 16 bits for each: a word's start and end in the text, or the positions of a pair's two."""
        return self._packed_origins[: 4 * self._count]

    def signature(self) -> bytes:
        """For each range of hashes, a byte of the lowest pair in it, or 0 if there is none."""
        at: index
        found: bytearray = bytearray(SIGNATURE_BYTES)
        for at in range(SIGNATURE_BYTES):
            if not self._lowest[at] & 1:
                found[at] = self._lowest[at] % 255 + 1
        return bytes(found)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _add(self, value: u32, first: index, second: index) -> index:
        self._hashes[self._count] = value
        self._origins[2 * self._count], self._origins[2 * self._count + 1] = first, second
        self._count += 1
        return self._count - 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _add_once(self, value: u32, first: index, second: index) -> index:
        slot: u32 = value >> 8 & self._mask
        while self._places[slot]:
            if self._hashes[self._places[slot] - 1] == value:
                return self._places[slot] - 1
            slot = slot + 1 & self._mask
        self._places[slot] = self._count + 1
        return self._add(value, first, second)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _keep_lowest(self, pair: u32, first: u32, ranges: u32) -> cython.void:
        at: u32 = first + ((pair >> 16) * ranges >> 16)
        self._lowest[at] = min(self._lowest[at], pair)
