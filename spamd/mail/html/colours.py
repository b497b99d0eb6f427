"""Reads a CSS colour into a number: 0xRRGGBBAA."""

import re
from functools import lru_cache

BLACK, WHITE, TRANSPARENT = 0x000000FF, 0xFFFFFFFF, 0
#: A picture, or a colour that we cannot work out. Text on it or in it counts as shown.
UNKNOWN = -1
#: That of the text around it.
INHERITED = -2

# The two usual forms, which the library takes twenty times as long over.
_RGB = re.compile(r"rgb\((\d{1,3}), ?(\d{1,3}), ?(\d{1,3})\)")
_HEX = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})")


@lru_cache(maxsize=1024)
def css_colour(value: str) -> int | None:
    """None if a browser would ignore it."""
    if digits := _HEX.fullmatch(value):
        return int(digits[1] or "".join([digit * 2 for digit in digits[2]]), 16) << 8 | 0xFF
    if (rgb := _RGB.fullmatch(value)) and max(channels := list(map(int, rgb.groups()))) < 256:
        return int.from_bytes([*channels, 0xFF])
    if "var(" in value:
        return UNKNOWN
    from tinycss2.color4 import parse_color  # Plain mail never needs it.

    try:
        parsed = parse_color(value)
        if parsed is None or isinstance(parsed, str):
            return None
        shares = (*parsed.to("srgb").coordinates, parsed.alpha)
        return int.from_bytes([round(255 * min(max(one or 0, 0), 1)) for one in shares])
    except (NotImplementedError, ArithmeticError, ValueError):
        return UNKNOWN
