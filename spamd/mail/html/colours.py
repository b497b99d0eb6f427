"""Reads CSS and HTML colours, and says whether text of one can be read on another."""

import re
from functools import lru_cache

#: Red, green and blue from 0 to 255, and opacity from 0 to 1.
Colour = tuple[float, float, float, float]

BLACK: Colour = (0, 0, 0, 1)
WHITE: Colour = (255, 255, 255, 1)
#: A picture, or a colour that we cannot work out. Text on it or in it counts as shown.
UNKNOWN: Colour = (-1000, -1000, -1000, 1)
#: #e8e8e8 on white is hidden. #dddddd is the faintest small print in the corpora's good mail.
MIN_CONTRAST = 26

_HEX = re.compile(r"#?([0-9a-f]{6})")


@lru_cache(maxsize=1024)
def css_colour(value: str) -> Colour | None:
    """None if a browser would ignore it."""
    if digits := _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(digits[1])
        return red, green, blue, 1
    if "var(" in value:
        return UNKNOWN
    from tinycss2.color4 import parse_color  # Plain mail never needs it.

    try:
        parsed = parse_color(value)
        if parsed is None or isinstance(parsed, str):
            return None
        red, green, blue = (255 * min(max(one or 0, 0), 1) for one in parsed.to("srgb").coordinates)
    except (NotImplementedError, ArithmeticError, ValueError):
        return UNKNOWN
    return red, green, blue, parsed.alpha


def attribute_colour(value: str) -> Colour | None:
    """Browsers make a colour of any `bgcolor` or `color` attribute."""
    value = value.strip().lower()[:40]
    return None if value in ("", "transparent") else css_colour(value) or UNKNOWN


def over(colour: Colour, ground: Colour) -> Colour:
    red, green, blue, opacity = colour
    if opacity >= 1:
        return colour
    if ground == UNKNOWN:
        return ground
    rest = 1 - opacity
    return (
        red * opacity + ground[0] * rest,
        green * opacity + ground[1] * rest,
        blue * opacity + ground[2] * rest,
        1,
    )


def is_legible(colour: Colour, ground: Colour) -> bool:
    if ground == UNKNOWN:
        return True
    red, green, blue, _ = over(colour, ground)
    return max(abs(red - ground[0]), abs(green - ground[1]), abs(blue - ground[2])) >= MIN_CONTRAST
