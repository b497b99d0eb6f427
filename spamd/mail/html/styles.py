# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False, cdivision=True
"""Reads CSS declarations into a style, and works out from that whether an element's text can be seen.

It runs for nearly every element of modern mail, so a style is a row of numbers and a few bit masks.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cython
from cython.cimports.libc.string import strcspn
from cython.cimports.scalars import Bytes, find_byte, index, u32, u64

from spamd.mail.html import colours, properties
from spamd.mail.html.properties import PROPERTIES, declaration, simplified
from spamd.mail.html.variables import Source

#: In pixels. Smaller text is a grey line.
MIN_SIZE = cython.declare(cython.double, 3.5)
MIN_OPACITY = cython.declare(cython.double, 0.11)
#: In the channel that differs most, of 255. On white, #e8e8e8 is hidden and #dddddd is shown.
MIN_CONTRAST = cython.declare(cython.double, 26)

_GROWS_TO_FIT = frozenset({"table", "tbody", "tr", "td", "th", "body", "html"})
_REMEMBERED = 4000


def _mask(names: Iterable[str]) -> int:
    return sum([1 << PROPERTIES[name][0] for name in names])


DISPLAY = cython.declare(index, PROPERTIES["display"][0])
VISIBILITY = cython.declare(index, PROPERTIES["visibility"][0])
OPACITY = cython.declare(index, PROPERTIES["opacity"][0])
SIZE = cython.declare(index, PROPERTIES["font-size"][0])
COLOUR = cython.declare(index, PROPERTIES["color"][0])
FILL = cython.declare(index, PROPERTIES["-webkit-text-fill-color"][0])
GROUND = cython.declare(index, PROPERTIES["background-color"][0])
POSITIONED = cython.declare(u64, _mask(["position"]))
CLIPS = cython.declare(u64, _mask(["overflow"]))
INDENTED = cython.declare(u64, _mask(["text-indent"]))
PICTURES = cython.declare(u64, _mask(properties.PICTURES))
PROPS = cython.declare(u64, _mask(properties.PROPS))
FLAT = cython.declare(u64, _mask(properties.FLAT))
OFFSETS = cython.declare(u64, _mask(properties.OFFSETS))
VANISHING = cython.declare(u64, _mask(properties.VANISHING))
UNKNOWN = cython.declare(cython.double, colours.UNKNOWN)
INHERITED = cython.declare(cython.double, colours.INHERITED)

BLOCK = cython.declare(cython.double, properties.BLOCK)

_declarations = cython.declare(dict, {})
#: By the hash of a property's name, whether it may be one of ours.
_wanted = cython.declare(cython.uchar[4096])


@cython.final
@cython.no_gc
@cython.cclass
class Style:
    """The values that one block of declarations sets, or several in the order of the cascade."""

    _values = cython.declare(cython.double[40])
    #: Which places are set, which are important, and which are set to true.
    _set: u64
    _important: u64
    _true: u64
    #: What it was read from. It is read again for each element if it uses a variable.
    source: Source = cython.declare(object, visibility="readonly")
    #: Whether it sets or uses any, and whether it uses any.
    has_variables = cython.declare(cython.bint, visibility="readonly")
    uses_variables = cython.declare(cython.bint, visibility="readonly")

    def then(self, later: Style) -> Style:
        """The cascade of the two."""
        if self is NO_STYLE or later is NO_STYLE:
            return later if self is NO_STYLE else self
        both: Style = Style.__new__(Style)
        both._values, both._set = self._values, self._set
        both._important, both._true = self._important, self._true
        both.source = self.source, later.source
        both.has_variables = self.has_variables or later.has_variables
        both.uses_variables = self.uses_variables or later.uses_variables
        place: index = 0
        while later._set >> place:
            if later._set >> place & 1:
                both._put(place, later._values[place], later._important >> place & 1)
            place += 1
        return both

    def parts_words(self, is_block: cython.bint) -> bool:
        """`is_block` says whether the element would, with no style."""
        return bool(self._values[DISPLAY] >= BLOCK if self._set >> DISPLAY & 1 else is_block)

    @cython.cfunc
    def _put(self, place: index, value: float, is_important: u64) -> cython.void:
        bit: u64 = cython.cast(u64, 1) << place
        if is_important or not self._important & bit:
            self._values[place] = value
            self._set |= bit
            self._important |= is_important << place
            self._true = self._true | bit if value == 1 else self._true & ~bit

    @cython.cfunc
    @cython.inline
    def _get(self, place: index, otherwise: float) -> float:
        return self._values[place] if self._set >> place & 1 else otherwise

    @cython.cfunc
    def _is_out_of_sight(self, tag: str, is_block: cython.bint) -> cython.bint:
        true: u64 = self._true
        if true & VANISHING or (true & POSITIONED and true & OFFSETS):
            return True
        is_flat = true & FLAT and true & CLIPS and not true & PROPS
        if not (is_flat or true & INDENTED):
            return False
        display = self._get(DISPLAY, properties.OTHER_BOX if is_block else properties.INLINE)
        has_size = tag not in _GROWS_TO_FIT or display == BLOCK
        return bool((display != properties.INLINE or true & POSITIONED) and (has_size or true & INDENTED))


def style_of(block: str) -> Style:
    """Of a `style` attribute, or of a rule. NO_STYLE if it sets nothing that matters here."""
    text: bytes = block.encode()
    if _is_intricate(text, len(text)):
        text = simplified(block).encode()
    data: Bytes = text
    style: Style = Style.__new__(Style)
    start: index = 0
    while start < len(text):
        end: index = find_byte(data, ord(";"), start, len(text))
        while data[start] in b" \t\r\n":
            start += 1
        if data[start] == ord("-") and data[start + 1] == ord("-"):
            style.has_variables = True
        elif _wanted[_name_hash(data, start, end)] and (declared := _remembered(data[start:end])):
            place, value, is_important, has_variable = declared
            style._put(place, value, is_important)
            if has_variable:
                style.has_variables = style.uses_variables = True
        start = end + 1
    style.source = block
    return style if style._set or style.has_variables else NO_STYLE


@cython.cfunc
def _remembered(text: bytes) -> tuple[Any, ...]:
    known: tuple[Any, ...] | None = _declarations.get(text)
    if known is None:
        known = declaration(text.decode()) or ()
        if len(_declarations) >= _REMEMBERED:
            _declarations.clear()
        if len(text) <= 200:
            _declarations[text] = known
    return known


@cython.cfunc
@cython.exceptval(check=False)
def _name_hash(data: Bytes, at: index, end: index) -> u32:
    value: u32 = 0
    while at < end and data[at] != ord(":"):
        if data[at] > ord(" "):
            value = value * 31 + (data[at] | 32)
        at += 1
    return value & 4095


@cython.cfunc
@cython.exceptval(check=False)
def _is_intricate(data: Bytes, size: index) -> cython.bint:
    """Whether it has a comment, an escape, or a semicolon that ends no declaration."""
    at: index = 0
    while at < size:
        at += strcspn(cython.cast(cython.p_char, cython.address(data[at])), b"*\\\"'(")
        if at < size and data[at] not in b"\"'(":
            return True
        end: index = find_byte(data, ord(")") if data[at] == ord("(") else data[at], at + 1, size)
        for inside in range(at, end):
            if data[inside] in b"*\\;":
                return True
        at = end + 1
    return False


@cython.final
@cython.cclass
class Look:
    """What an element hands down to its children."""

    #: Whether its own text can be read, and if not, whether that leaves a gap.
    is_legible = cython.declare(cython.bint, visibility="readonly")
    takes_room = cython.declare(cython.bint, visibility="readonly")
    _visible: float
    _size: float
    _opacity: float
    _colour: float
    _ground: float

    def within(self, style: Style, tag: str, is_block: cython.bint) -> Look:
        """The look of a child element."""
        opacity = self._opacity * style._get(OPACITY, 1)
        if style._get(DISPLAY, 1) == 0 or opacity < MIN_OPACITY or style._is_out_of_sight(tag, is_block):
            return GONE
        size, colour = style._get(SIZE, -1), style._get(FILL, style._get(COLOUR, INHERITED))
        colour = self._colour if colour == INHERITED else colour
        ground = UNKNOWN if style._true & PICTURES else style._get(GROUND, 0)
        ground = _over(colour if ground == INHERITED else ground, self._ground)
        size = size if size >= 0 else min(-size * self._size, 1000)
        visible = style._get(VISIBILITY, INHERITED)
        return _look(self._visible if visible == INHERITED else visible, size, opacity, colour, ground)


@cython.cfunc
def _look(visible: float, size: float, opacity: float, colour: float, ground: float) -> Look:
    look: Look = Look.__new__(Look)
    look._visible, look._size, look._opacity, look._colour, look._ground = (
        visible,
        size,
        opacity,
        colour,
        ground,
    )
    look.takes_room = size >= MIN_SIZE
    look.is_legible = visible > 0 and look.takes_room and _stands_out(_over(colour, ground), ground)
    return look


@cython.cfunc
def _over(colour: float, ground: float) -> float:
    share: float = 1 if colour == UNKNOWN else _channel(colour, 0) / 255
    if share in (0, 1) or ground == UNKNOWN:
        return colour if share == 1 else ground
    mixed: u32 = 0xFF
    for shift in range(8, 32, 8):
        mixed |= (
            cython.cast(u32, _channel(colour, shift) * share + _channel(ground, shift) * (1 - share)) << shift
        )
    return mixed


@cython.cfunc
def _stands_out(colour: float, ground: float) -> cython.bint:
    if colour < 0 or ground < 0:
        return True
    contrast = 0.0
    for shift in range(8, 32, 8):
        contrast = max(contrast, abs(_channel(colour, shift) - _channel(ground, shift)))
    return contrast >= MIN_CONTRAST


@cython.cfunc
@cython.inline
def _channel(colour: float, shift: index) -> float:
    packed: u32 = cython.cast(u32, colour)
    return packed >> shift & 0xFF


def _want(name: bytes) -> None:
    _wanted[_name_hash(name, 0, len(name))] = True


for _name in PROPERTIES:
    _want(_name.encode())

#: Of a document, and of an element that shows nothing whatever is in it.
USUAL, GONE = _look(1, 16, 1, colours.BLACK, colours.WHITE), _look(0, 0, 0, colours.BLACK, colours.WHITE)
NO_STYLE: Style = Style()
