"""Reads the CSS declarations that can hide or show text. As in a browser, an invalid one is ignored."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from spamd.mail.html.colours import UNKNOWN, css_colour

#: Each property and its parsed value, in order. The name of an important one begins with `!`.
Declarations = tuple[tuple[str, Any], ...]

#: In pixels. What is moved this far is out of sight.
FAR = 500

_COMMENT_OR_STRING = re.compile(r"""/\*.*?(?:\*/|\Z)|"[^"\n]*+"|'[^'\n]*+'|(?<=url\()[^()"']++""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))")
_LENGTH = re.compile(r"([+-]?(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e[+-]?\d)?)([a-z%]{0,4})")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "q": 1, "rem": 16, "em": 16}
_PIXELS |= {"ex": 8, "ch": 8, "%": 6, "vw": 6, "vh": 6, "vmin": 6, "vmax": 6}
_RELATIVE = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_SIZES = re.compile(r"(?:x+-)?(?:small|large)|medium|initial|(?:calc|clamp|min|max|var)\(.*")
_DISPLAYS = re.compile(
    r"none|contents|initial|unset|inherit|list-item|flow-root|(?:inline|block|table|flex|grid).*"
)
_WORDS = re.compile(r"[^\s(),]++(?:\([^()]*+\))?")
_NOTHING_LEFT = re.compile(
    r"rect\((?:[\s,]*+[01](?:px)?\b){4}|inset\(\s*(?:[5-9]\d|100)%\s*\)|circle\(\s*0(?:px|%)?[\s)]"
    r"|.*(?:scale[xy]?\(\s*0?(?:\.0\d*|0)\s*[,)]|translate[xy]?\(\s*-\d{4}|opacity\(\s*0%?\s*\))"
)


def declarations(block: str) -> Declarations:
    """Of a `style` attribute, or of a rule."""
    return _remembered(block) if len(block) < 1000 else _declarations(block)


def _declarations(block: str) -> Declarations:
    block = block.lower()
    if "/*" in block or "'" in block or '"' in block or "url(" in block:
        block = _COMMENT_OR_STRING.sub(" ", block)
    if "\\" in block:
        block = _ESCAPE.sub(lambda escape: escape[2] or chr(min(int(escape[1], 16), 127)), block)
    last: dict[str, Any] = {}
    for declaration in block.split(";"):
        last.update(
            _declaration(declaration if len(declaration) < 200 else " ".join(declaration.split())[:200])
        )
    return tuple(last.items())


_remembered = lru_cache(maxsize=1024)(_declarations)


@lru_cache(maxsize=4096)
def _declaration(text: str) -> Declarations:
    name, _, value = text.partition(":")
    if not (known := _PROPERTIES.get(name.strip())):
        return ()
    value, important, rest = value.partition("!")
    if important and rest.strip() != "important":
        return ()
    name, read = known
    parsed = read(value.strip())
    return () if parsed is None else ((important + name, parsed),)


def pixels(value: str) -> float | None:
    length = _LENGTH.fullmatch(value)
    return float(length[1]) * _PIXELS[length[2]] if length and length[2] in _PIXELS else None


def _font_size(value: str) -> tuple[float, float] | None:
    """Pixels, and a multiple of the parent's size."""
    if (length := _LENGTH.fullmatch(value)) and length[2] in _RELATIVE and value[0] != "-":
        return 0, float(length[1]) * _RELATIVE[length[2]]
    if (size := pixels(value)) is not None:
        return (size, 0) if size >= 0 else None
    if value in ("inherit", "unset", "smaller", "larger"):
        return 0, 1
    return (16, 0) if _SIZES.fullmatch(value) else None


def _font(value: str) -> tuple[float, float] | None:
    words = (word.partition("/")[0] for word in value.split())
    return next(filter(None, (_font_size(word) for word in words if word == "0" or not word.isdigit())), None)


def _colour(value: str) -> object:
    return "inherit" if value in ("inherit", "unset", "currentcolor") else css_colour(value)


def _picture(value: str) -> bool | None:
    return True if "url(" in value or "gradient(" in value else False if value == "none" else None


def _background(value: str) -> object:
    if _picture(value):
        return UNKNOWN
    if value in ("none", "inherit", "initial", "unset"):
        return css_colour("transparent")
    return (
        value if value == "currentcolor" else next(filter(None, map(css_colour, _WORDS.findall(value))), None)
    )


def _opacity(value: str) -> float | None:
    number = _LENGTH.fullmatch(value)
    return min(float(number[1]) / (100 if number[2] else 1), 1) if number and number[2] in "%" else None


def _is_flat(value: str) -> bool | None:
    size = pixels(value)
    return size <= 2 if size is not None else False if value in ("auto", "none", "initial", "unset") else None


def _is_far_back(value: str) -> bool:
    return (pixels(value) or 0) <= -FAR


def _is_far(value: str) -> bool:
    return not -FAR < (pixels(value) or 0) < 10 * FAR


def _margin_is_far_back(value: str) -> bool:
    sides = value.split() or [""]
    return _is_far_back(sides[0]) or _is_far_back(sides[-1 if len(sides) != 3 else 1])


def _leaves_nothing(value: str) -> bool:
    return bool(_NOTHING_LEFT.match(value))


_CLIPS = {"hidden": True, "clip": True, "auto": True, "scroll": True, "visible": False}.get
#: For each property: the name that it is kept under, and what reads its value.
_PROPERTIES: dict[str, tuple[str, Callable[[str], object]]] = {
    "display": ("display", lambda value: value if _DISPLAYS.fullmatch(value) else None),
    "visibility": ("visible", {"visible": True, "initial": True, "hidden": False, "collapse": False}.get),
    "opacity": ("opacity", _opacity),
    "font-size": ("size", _font_size),
    "font": ("size", _font),
    "color": ("colour", _colour),
    "-webkit-text-fill-color": ("fill", css_colour),
    "background": ("ground", _background),
    "background-color": ("ground", _background),
    "background-image": ("picture", _picture),
    "text-shadow": ("picture", lambda value: value != "none" or None),
    "position": ("positioned", lambda value: value in ("absolute", "fixed", "relative")),
    "text-indent": ("indented", _is_far),
    "margin": ("margin", _margin_is_far_back),
    "content-visibility": ("skipped", lambda value: value == "hidden"),
    **dict.fromkeys(("overflow", "overflow-x", "overflow-y"), ("clips", _CLIPS)),
    **{name: (name, _is_flat) for name in ("height", "max-height", "width", "max-width")},
    "line-height": ("line-height", lambda value: pixels(value) == 0),
    **{name: (name, lambda value: not _is_flat(value)) for name in ("min-height", "padding-bottom")},
    **{name: (name, _is_far) for name in ("left", "top", "right")},
    **{name: (name, _is_far_back) for name in ("margin-left", "margin-top")},
    **{name: (name, _leaves_nothing) for name in ("clip", "clip-path", "transform", "filter")},
}
