"""Says whether the rules under a CSS media query hold on a desktop, and on a phone."""

import re
from functools import lru_cache

from spamd.mail.html.properties import pixels

DESKTOP, PHONE = 1, 2

_WIDTHS = {DESKTOP: 1000, PHONE: 360}
_FEATURE = re.compile(r"\(\s*+([\w-]++)\s*+(?:(:|[<>]=?)\s*+([^()\s]*+))?")
_OTHER_MEDIA = re.compile(r"\s*+(?:only\s++)?(?!screen|all|only)[a-z]")


@lru_cache(maxsize=256)
def layouts_of(at_rule: str) -> int:
    """DESKTOP, PHONE, both or neither, for the start of an at-rule such as `@media (max-width: 600px)`."""
    at_rule = at_rule.strip().lower()
    if not at_rule.startswith("@media"):
        return (
            DESKTOP | PHONE if at_rule.startswith(("@supports", "@layer")) and " not " not in at_rule else 0
        )
    queries = [query.strip() for query in at_rule.removeprefix("@media").split(",")]
    return sum(layout for layout, width in _WIDTHS.items() if any(_holds(query, width) for query in queries))


def _holds(query: str, width: int) -> bool:
    if query.startswith("not "):
        return not _holds(query[4:], width)
    return not _OTHER_MEDIA.match(query) and all(_has(width, *one) for one in _FEATURE.findall(query))


def _has(width: int, feature: str, relation: str, value: str) -> bool:
    is_minimum = "min-" in feature or ">" in relation
    if feature.endswith(("width", "height")) and (limit := pixels(value)) is not None:
        size = width if feature.endswith("width") else 700
        return size >= limit if is_minimum else size <= limit
    if feature == "prefers-color-scheme":
        return value == "light"
    # What we do not know holds on the phone alone, so it can show text and never hide it.
    return is_minimum or width == _WIDTHS[PHONE]
