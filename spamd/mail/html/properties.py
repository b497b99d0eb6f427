# cython: infer_types=True
"""The CSS properties that can hide or show text, each with a reader that makes a number of its value.

A reader gives None for a value that a browser ignores.
"""

import re
from collections.abc import Callable

from spamd.mail.html.colours import INHERITED, TRANSPARENT, UNKNOWN, css_colour
from spamd.mail.spaces import single_spaced

#: In pixels. What is moved this far is out of sight.
FAR = 500
#: The values of `display`.
NONE, INLINE, INLINE_BLOCK, BLOCK, OTHER_BOX = range(5)

_LENGTH = re.compile(r"([+-]?(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:e[+-]?\d)?)([a-z%]{0,4})")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "q": 1, "rem": 16, "em": 16}
_PIXELS |= {"ex": 8, "ch": 8, "%": 6, "vw": 6, "vh": 6, "vmin": 6, "vmax": 6}
_RELATIVE = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_SIZES = re.compile(r"(?:x+-)?(?:small|large)|medium")
_BOXES = re.compile(
    r"inherit|revert|-webkit-(?:inline-)?(?:box|flex)|table-[a-z-]+|ruby|math"
    r"|(?:(?:block|inline) )?(?:list-item|flow|flow-root|flex|grid|table)"
)
_DISPLAYS = {"none": NONE, "block": BLOCK} | dict.fromkeys(("inline", "contents", "initial", "unset"), INLINE)
_DISPLAYS |= {f"inline-{inside}": INLINE_BLOCK for inside in ("block", "flex", "grid", "table")}
_VISIBILITIES = {"visible": 1, "hidden": 0, "collapse": 0, "inherit": INHERITED, "unset": INHERITED}
_WORDS = re.compile(r"[^\s(),]++(?:\([^()]*+\))?")
_NOTHING_LEFT = re.compile(
    r"rect\((?:[\s,]*+[01](?:px)?\b){4}|inset\(\s*(?:[5-9]\d|100)%\s*\)|circle\(\s*0(?:px|%)?[\s)]"
    r"|polygon\((?:[\s,]*+0(?:px|%)?+)++\s*+\)"
    r"|.*(?:scale(?:[xy]|3d)?\((?:[^(),]*+,)?\s*+0?(?:\.0\d*+|0)\s*+[,)]|rotate[xy]\(\s*+-?(?:90|270)deg"
    r"|translate(?:[xy]|3d)?\((?:[^(),]*+,)?\s*+-?\d{4}|matrix\((?:\s*+0\s*+,){4}|opacity\(\s*+0%?\s*+\))"
)


def pixels(value: str) -> float | None:
    length = _LENGTH.fullmatch(value)
    return float(length[1]) * _PIXELS[length[2]] if length and length[2] in _PIXELS else None


def _display(value: str) -> float | None:
    return _DISPLAYS.get(value, OTHER_BOX if _BOXES.fullmatch(value) else None)


def _font_size(value: str) -> float | None:
    """Pixels, or if negative, a multiple of the parent's size."""
    if (size := pixels(value)) is None:
        if value in ("inherit", "unset", "smaller", "larger"):
            return -1
        return 16 if _SIZES.fullmatch(value) else None
    unit = value.lstrip("0123456789.+")
    return None if size < 0 else -size / _PIXELS[unit] * _RELATIVE[unit] if unit in _RELATIVE else size


def _font(value: str) -> float | None:
    words = (word.partition("/")[0] for word in value.split())
    sizes = (_font_size(word) for word in words if word == "0" or not word.isdigit())
    return next((size for size in sizes if size is not None), None)


def _colour(value: str) -> float | None:
    return INHERITED if value in ("inherit", "unset", "currentcolor") else css_colour(value)


def _picture(value: str) -> bool | None:
    return True if "url(" in value or "gradient(" in value else False if value == "none" else None


def _background(value: str) -> float | None:
    if _picture(value):
        return UNKNOWN
    if value in ("none", "inherit", "initial", "unset"):
        return TRANSPARENT
    return next((one for one in map(_colour, _WORDS.findall(value)) if one is not None), None)


def _opacity(value: str) -> float | None:
    number = _LENGTH.fullmatch(value)
    return min(float(number[1]) / (100 if number[2] else 1), 1) if number and number[2] in "%" else None


def _is_flat(value: str) -> bool | None:
    size = pixels(value)
    return size <= 2 if size is not None else False if value in ("auto", "none", "initial", "unset") else None


def _is_far_back(value: str) -> bool:
    return "-" in value and (pixels(value) or 0) <= -FAR


def _is_far(value: str) -> bool:
    return not -FAR < (pixels(value) or 0) < 10 * FAR


def _is_far_aside(value: str) -> bool:
    """A page may be long, but it is never this wide."""
    size = pixels(value) or 0
    return not -FAR < size < 4 * FAR or (value.endswith("vw") and size >= 100 * _PIXELS["vw"])


def _any_is_far(value: str) -> bool:
    return any(map(_is_far, value.split()))


def _shrinks_away(value: str) -> bool:
    return any(factor is not None and 0 <= factor < 0.1 for factor in map(_opacity, value.split()[:2]))


def _margin_is_far_back(value: str) -> bool:
    sides = value.split() or [""]
    return _is_far_back(sides[0]) or _is_far_back(sides[-1 if len(sides) != 3 else 1])


def _leaves_nothing(value: str) -> bool:
    return bool(_NOTHING_LEFT.match(value))


Reader = Callable[[str], float | None]

#: These are read one by one, by their place here.
VALUED: dict[str, Reader] = {
    "display": _display,
    "visibility": _VISIBILITIES.get,
    "opacity": _opacity,
    "font-size": _font_size,
    "color": _colour,
    "-webkit-text-fill-color": css_colour,
    "background-color": _background,
    "position": lambda value: value in ("absolute", "fixed", "relative"),
    "overflow": {"hidden": True, "clip": True, "auto": True, "scroll": True, "visible": False}.get,
    "text-indent": _is_far_aside,
}
#: Of each of these groups, it matters only whether any is true.
PICTURES: dict[str, Reader] = {
    "background-image": _picture,
    "text-shadow": lambda value: value != "none" and "transparent" not in value,
    "box-shadow": lambda value: "inset" in value,
    "background-clip": lambda value: value == "text",
    "-webkit-text-stroke": lambda value: bool(pixels(value.partition(" ")[0])),
}
PROPS: dict[str, Reader] = dict.fromkeys(("min-height", "padding-bottom"), lambda value: not _is_flat(value))
FLAT: dict[str, Reader] = {
    **dict.fromkeys(("height", "max-height", "width", "max-width"), _is_flat),
    "line-height": lambda value: pixels(value) == 0,
}
OFFSETS: dict[str, Reader] = {
    **dict.fromkeys(("left", "right"), _is_far_aside),
    **dict.fromkeys(("top", "bottom"), _is_far),
    "inset": _any_is_far,
    "clip": _leaves_nothing,
}
VANISHING: dict[str, Reader] = {
    **dict.fromkeys(("clip-path", "transform", "filter"), _leaves_nothing),
    "margin-left": _is_far_aside,
    "margin-top": _is_far_back,
    "translate": _any_is_far,
    "scale": _shrinks_away,
    "zoom": lambda value: _shrinks_away(value) and _opacity(value) != 0,
    "margin": _margin_is_far_back,
    "content-visibility": lambda value: value == "hidden",
}

_READERS = VALUED | PICTURES | PROPS | FLAT | OFFSETS | VANISHING
#: For each property, where a style keeps it and what reads it. A style has 40 places.
PROPERTIES = {name: (place, read) for place, (name, read) in enumerate(_READERS.items())}
PROPERTIES["font"] = PROPERTIES["font-size"][0], _font
_ALIASES = {
    "background": "background-color",
    "overflow-x": "overflow",
    "overflow-y": "overflow",
    "block-size": "height",
    "max-block-size": "max-height",
    "inline-size": "width",
    "max-inline-size": "max-width",
    "margin-inline-start": "margin-left",
    "-webkit-transform": "transform",
    "-webkit-background-clip": "background-clip",
}
PROPERTIES |= {alias: PROPERTIES[name] for alias, name in _ALIASES.items()}

#: Values that any property takes, and that we do not work out. They undo an earlier value, and hide nothing.
_UNWORKED = re.compile(r"initial|inherit|unset|revert(?:-layer)?|.*\b(?:var|calc|min|max|clamp|env)\(.*")
_HARMLESS: dict[str, float] = {"display": INLINE, "visibility": 1, "opacity": 1, "font": 16, "font-size": 16}
_HARMLESS |= dict.fromkeys(("color", "-webkit-text-fill-color", "background", "background-color"), UNKNOWN)
_PLAIN_SUM = re.compile(r"calc\( ?([\w.%+-]++) ?\)")

_COMMENT_OR_STRING = re.compile(r"""/\*.*?(?:\*/|\Z)|"[^"\n]*+"|'[^'\n]*+'|(?<=url\()[^()"']++""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))")
_MAX_DECLARATION = 200


def declaration(text: str) -> tuple[int, float, bool, bool] | None:
    """Its place and value, whether it is important, and whether it uses a variable.

    None if it is invalid, or cannot hide text.
    """
    name, _, value = single_spaced(text.lower())[:_MAX_DECLARATION].partition(":")
    value, mark, rest = value.partition("!")
    name, value = name.strip(), value.strip()
    if not (known := PROPERTIES.get(name)) or (mark and rest.strip() != "important"):
        return None
    parsed = known[1](_PLAIN_SUM.sub(r"\1", value) if "calc(" in value else value)
    if parsed is None and _UNWORKED.fullmatch(value):
        parsed = _HARMLESS.get(name, 0)
    return None if parsed is None else (known[0], parsed, bool(mark), "var(" in value)


def simplified(block: str) -> str:
    """Declarations without their comments, strings and escapes."""
    block = _COMMENT_OR_STRING.sub(" ", block)
    return _ESCAPE.sub(lambda escape: escape[2] or chr(min(int(escape[1], 16), 127)), block)
