"""How a browser shows each HTML element, before any CSS."""

from functools import lru_cache

from turbohtml import Element

from spamd.mail.html.colours import css_colour
from spamd.mail.html.styles import NO_STYLE, Style, style_of

BLOCKS = frozenset(
    """
    address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main marquee menu
    nav ol optgroup option p plaintext pre section select summary table tbody td text textarea tfoot th thead
    tr ul xmp
    """.split()  # noqa: SIM905
)
NOT_TEXT = frozenset(
    "head title style script template noembed noframes iframe datalist rp desc metadata defs".split()  # noqa: SIM905
)
#: Selects the elements for `style_of_attributes`.
WITH_ATTRIBUTES = "[bgcolor],[background],[hidden],font[color],font[size],body[text],dialog:not([open]),svg"
USUAL_SIZE = style_of("font-size:16px")

_WITH_GROUND = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")
_HIDDEN, _PICTURE, _UNKNOWN_COLOUR = map(style_of, ("display:none", "background:url()", "color:initial"))


def style_of_attributes(element: Element) -> Style:
    tag, attribute = element.tag, element.attr
    if tag == "dialog" or attribute("hidden") is not None:
        return _HIDDEN
    if tag == "svg":  # Its text has the colour of `fill`.
        return _UNKNOWN_COLOUR
    if tag == "font":
        colour = _coloured("color", (attribute("color") or "")[:40])
        return colour.then(USUAL_SIZE) if attribute("size") else colour
    if tag not in _WITH_GROUND:
        return NO_STYLE
    ground = (
        _PICTURE if attribute("background") else _coloured("background", (attribute("bgcolor") or "")[:40])
    )
    return ground.then(_coloured("color", (attribute("text") or "")[:40])) if tag == "body" else ground


@lru_cache(maxsize=256)
def _coloured(name: str, value: str) -> Style:
    """Browsers make a colour of any value. What they make of an odd one we leave unknown."""
    value = value.strip().lower()
    if value in ("", "transparent"):
        return NO_STYLE
    unknown = _PICTURE if name == "background" else _UNKNOWN_COLOUR
    return unknown if css_colour(value) is None else style_of(f"{name}:{value}")
